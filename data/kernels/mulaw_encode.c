/* G.711 mu-law compression of 16-bit samples. */
#include <stdint.h>

void mulaw_encode(int n, const int16_t *restrict pcm, uint8_t *restrict code)
{
    for (int i = 0; i < n; i++) {
        int sign = pcm[i] < 0 ? 0x80 : 0;
        int magnitude = sign ? -pcm[i] : pcm[i];
        if (magnitude > 32635)
            magnitude = 32635;
        magnitude += 132;
        int segment = 24 - __builtin_clz((unsigned)magnitude);
        code[i] = (uint8_t)~(sign | segment << 4 | (magnitude >> (segment + 3) & 15));
    }
}
