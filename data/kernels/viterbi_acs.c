/* The add-compare-select butterflies of one step of a Viterbi decoder. */
#include <stdint.h>

void viterbi_acs(int half, const int16_t *restrict old, const int16_t *restrict branch, int16_t *restrict next,
                 uint8_t *restrict decisions)
{
    for (int s = 0; s < half; s++) {
        int a = old[s] + branch[s], b = old[s + half] - branch[s];
        int c = old[s] - branch[s], d = old[s + half] + branch[s];
        next[2 * s] = (int16_t)(a < b ? a : b);
        next[2 * s + 1] = (int16_t)(c < d ? c : d);
        decisions[s] = (uint8_t)((a >= b) | (c >= d) << 1);
    }
}
