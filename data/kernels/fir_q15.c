/* A finite impulse response filter in Q15 fixed point, with rounding and saturation. */
#include <stdint.h>

static inline int16_t saturate(int64_t value)
{
    return (int16_t)(value > INT16_MAX ? INT16_MAX : value < INT16_MIN ? INT16_MIN : value);
}

void fir_q15(int n, int taps, const int16_t *restrict x, const int16_t *restrict h, int16_t *restrict y)
{
    for (int i = 0; i < n; i++) {
        int64_t sum = 1 << 14;
        for (int k = 0; k < taps; k++)
            sum += h[k] * x[i + k];
        y[i] = saturate(sum >> 15);
    }
}
