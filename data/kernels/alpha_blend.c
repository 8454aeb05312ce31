/* Blends one plane over another, dividing by 255 exactly. */
#include <stdint.h>

void alpha_blend(int n, const uint8_t *restrict source, const uint8_t *restrict alpha, uint8_t *restrict target)
{
    for (int i = 0; i < n; i++) {
        unsigned mixed = source[i] * alpha[i] + target[i] * (255u - alpha[i]) + 128u;
        target[i] = (uint8_t)((mixed + (mixed >> 8)) >> 8);
    }
}
