/* Adds a multiple of one long number to another, and returns the carry. */
#include <stdint.h>

uint32_t bignum_addmul(int limbs, uint32_t *restrict sum, const uint32_t *restrict a, uint32_t factor)
{
    uint64_t carry = 0;
    for (int i = 0; i < limbs; i++) {
        carry += (uint64_t)a[i] * factor + sum[i];
        sum[i] = (uint32_t)carry;
        carry >>= 32;
    }
    return (uint32_t)carry;
}
