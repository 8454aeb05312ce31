/* C = A transpose(B) on bytes, with 32-bit sums, as in a quantised network layer. */
#include <stdint.h>

void matmul_int8(int m, int n, int p, const int8_t a[restrict m][p], const int8_t b[restrict n][p],
                 int32_t c[restrict m][n])
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            int32_t sum = 0;
            for (int k = 0; k < p; k++)
                sum += a[i][k] * b[j][k];
            c[i][j] = sum;
        }
}
