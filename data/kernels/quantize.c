/* Dead-zone quantisation of transform coefficients, by sign and magnitude. */
#include <stdint.h>

void quantize(int n, const int16_t *restrict in, const uint16_t *restrict scale, int16_t *restrict out)
{
    for (int i = 0; i < n; i++) {
        if (in[i] < 0)
            out[i] = (int16_t)-((-in[i] * scale[i] + 21845) >> 16);
        else
            out[i] = (int16_t)((in[i] * scale[i] + 21845) >> 16);
    }
}
