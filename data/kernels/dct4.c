/* The four-point integer transform of H.264, on consecutive rows. */
#include <stdint.h>

void dct4(int rows, const int16_t (*restrict in)[4], int16_t (*restrict out)[4])
{
    for (int r = 0; r < rows; r++) {
        int s03 = in[r][0] + in[r][3], d03 = in[r][0] - in[r][3];
        int s12 = in[r][1] + in[r][2], d12 = in[r][1] - in[r][2];
        out[r][0] = (int16_t)(s03 + s12);
        out[r][1] = (int16_t)(2 * d03 + d12);
        out[r][2] = (int16_t)(s03 - s12);
        out[r][3] = (int16_t)(d03 - 2 * d12);
    }
}
