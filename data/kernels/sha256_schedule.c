/* The message schedule of SHA-256: a recurrence at distances 2, 7, 15 and 16. */
#include <stdint.h>

#define ROTATE(x, n) ((x) >> (n) | (x) << (32 - (n)))

void sha256_schedule(uint32_t w[64])
{
    for (int t = 16; t < 64; t++) {
        uint32_t s0 = ROTATE(w[t - 15], 7) ^ ROTATE(w[t - 15], 18) ^ w[t - 15] >> 3;
        uint32_t s1 = ROTATE(w[t - 2], 17) ^ ROTATE(w[t - 2], 19) ^ w[t - 2] >> 10;
        w[t] = w[t - 16] + s0 + w[t - 7] + s1;
    }
}
