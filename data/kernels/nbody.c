/* The softened gravitational pull on each body, in a plane. */
#include <math.h>

void nbody(int n, const float *restrict x, const float *restrict y, const float *restrict mass, float *restrict ax,
           float *restrict ay)
{
    for (int i = 0; i < n; i++) {
        float fx = 0.0f, fy = 0.0f;
        for (int j = 0; j < n; j++) {
            float dx = x[j] - x[i], dy = y[j] - y[i];
            float r2 = dx * dx + dy * dy + 0.01f;
            float pull = mass[j] / (r2 * sqrtf(r2));
            fx += pull * dx;
            fy += pull * dy;
        }
        ax[i] = fx;
        ay[i] = fy;
    }
}
