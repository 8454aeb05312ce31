/* An envelope follower with different rates of attack and release. */
#include <math.h>

void envelope(int n, float attack, float release, const float *restrict in, float *restrict out)
{
    float level = 0.0f;
    for (int i = 0; i < n; i++) {
        float gap = fabsf(in[i]) - level;
        level += gap * (gap > 0.0f ? attack : release);
        out[i] = level;
    }
}
