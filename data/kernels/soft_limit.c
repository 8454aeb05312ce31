/* Passes most samples unchanged, and compresses the rare large ones, which takes a division. */
#include <math.h>

void soft_limit(int n, float knee, const float *restrict in, float *restrict out)
{
    for (int i = 0; i < n; i++) {
        float x = in[i], excess = fabsf(x) - knee;
        if (__builtin_expect_with_probability(excess > 0.0f, 1, 0.02))
            x = copysignf(knee + excess / (1.0f + excess), x);
        out[i] = x;
    }
}
