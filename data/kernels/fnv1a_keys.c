/* The FNV-1a hash of each of several keys of one length. */
#include <stdint.h>

void fnv1a_keys(int keys, int length, const uint8_t key[restrict keys][length], uint32_t *restrict hash)
{
    for (int k = 0; k < keys; k++) {
        uint32_t h = 2166136261u;
        for (int i = 0; i < length; i++)
            h = (h ^ key[k][i]) * 16777619u;
        hash[k] = h;
    }
}
