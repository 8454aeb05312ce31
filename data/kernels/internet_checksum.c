/* The ones' complement sum of 16-bit words. */
#include <stdint.h>

uint16_t internet_checksum(const uint16_t *words, int count)
{
    uint64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += words[i];
    sum = (sum & 0xffffffff) + (sum >> 32);
    sum = (sum & 0xffff) + (sum >> 16);
    sum = (sum & 0xffff) + (sum >> 16);
    return (uint16_t)~(sum + (sum >> 16));
}
