/* The prediction step of the reversible 5/3 wavelet, in place. */
#include <stdint.h>

void lifting_53(int n, int32_t *x)
{
    for (int i = 1; i + 1 < n; i += 2)
        x[i] -= (x[i - 1] + x[i + 1]) >> 1;
}
