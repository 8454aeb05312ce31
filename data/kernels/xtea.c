/* XTEA encryption of independent blocks. */
#include <stdint.h>

void xtea(int blocks, int rounds, uint32_t (*restrict block)[2], const uint32_t *restrict key)
{
    for (int b = 0; b < blocks; b++) {
        uint32_t left = block[b][0], right = block[b][1], sum = 0;
        for (int r = 0; r < rounds; r++) {
            left += ((right << 4 ^ right >> 5) + right) ^ (sum + key[sum & 3]);
            sum += 0x9e3779b9u;
            right += ((left << 4 ^ left >> 5) + left) ^ (sum + key[sum >> 11 & 3]);
        }
        block[b][0] = left;
        block[b][1] = right;
    }
}
