/* Fills the table of Levenshtein distances, given its first row and column. */
#include <stdint.h>

static inline int min(int a, int b)
{
    return a < b ? a : b;
}

void edit_distance(int m, int n, const uint8_t *restrict a, const uint8_t *restrict b, int d[restrict m + 1][n + 1])
{
    for (int i = 1; i <= m; i++)
        for (int j = 1; j <= n; j++)
            d[i][j] = min(min(d[i - 1][j] + 1, d[i - 1][j - 1] + (a[i - 1] != b[j - 1])), d[i][j - 1] + 1);
}
