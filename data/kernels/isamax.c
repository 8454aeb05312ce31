/* BLAS 1: the index of the first element of greatest magnitude. */
#include <math.h>

int isamax(int n, const float *x)
{
    int best = 0;
    float greatest = 0.0f;
    for (int i = 0; i < n; i++) {
        if (fabsf(x[i]) > greatest) {
            greatest = fabsf(x[i]);
            best = i;
        }
    }
    return best;
}
