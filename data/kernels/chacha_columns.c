/* ChaCha's quarter round on each column of four rows. */
#include <stdint.h>

static inline void mix(uint32_t *sum, uint32_t addend, uint32_t *rotated, int bits)
{
    *sum += addend;
    *rotated ^= *sum;
    *rotated = *rotated << bits | *rotated >> (32 - bits);
}

void chacha_columns(int n, uint32_t *restrict row0, uint32_t *restrict row1, uint32_t *restrict row2,
                    uint32_t *restrict row3)
{
    for (int i = 0; i < n; i++) {
        uint32_t a = row0[i], b = row1[i], c = row2[i], d = row3[i];
        mix(&a, b, &d, 16);
        mix(&c, d, &b, 12);
        mix(&a, b, &d, 8);
        mix(&c, d, &b, 7);
        row0[i] = a, row1[i] = b, row2[i] = c, row3[i] = d;
    }
}
