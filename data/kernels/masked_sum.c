/* Sums the elements that a mask selects. */
#include <stdint.h>

double masked_sum(int n, const uint8_t *mask, const double *x)
{
    double sum = 0.0;
    for (int i = 0; i < n; i++)
        if (mask[i] & 1)
            sum += x[i];
    return sum;
}
