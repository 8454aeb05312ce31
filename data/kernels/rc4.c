/* The RC4 key stream, whose swaps go to addresses that depend on data. */
#include <stdint.h>

void rc4(int n, uint8_t *restrict state, uint8_t *restrict data)
{
    uint8_t i = 0, j = 0;
    for (int k = 0; k < n; k++) {
        uint8_t a = state[++i];
        j += a;
        uint8_t b = state[j];
        state[i] = b;
        state[j] = a;
        data[k] ^= state[(uint8_t)(a + b)];
    }
}
