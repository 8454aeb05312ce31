/* Adaptive delta decoding: the step grows while the bits repeat, and shrinks when they alternate. */
#include <stdint.h>

void delta_decode(int n, const uint8_t *restrict bits, int16_t *restrict pcm)
{
    int level = 0, step = 16, last = 0;
    for (int i = 0; i < n; i++) {
        int bit = bits[i] & 1;
        if (bit == last)
            step = step < 2048 ? step + (step >> 1) : step;
        else
            step = step > 16 ? step >> 1 : step;
        level += bit ? step : -step;
        level = level > 32767 ? 32767 : level < -32768 ? -32768 : level;
        pcm[i] = (int16_t)level;
        last = bit;
    }
}
