/* BLAS 1: the sum of magnitudes. */
#include <math.h>

float sasum(int n, const float *x)
{
    float sum = 0.0f;
    for (int i = 0; i < n; i++)
        sum += fabsf(x[i]);
    return sum;
}
