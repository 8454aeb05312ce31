/* Counts each byte value. */
#include <stdint.h>

void histogram(int n, const uint8_t *restrict data, uint32_t *restrict counts)
{
    for (int i = 0; i < n; i++)
        counts[data[i]]++;
}
