/* A reflected 32-bit cyclic redundancy check, a byte at a time. */
#include <stddef.h>
#include <stdint.h>

uint32_t crc32_table(uint32_t crc, const uint8_t *data, size_t length, const uint32_t table[256])
{
    for (const uint8_t *end = data + length; data != end; data++)
        crc = table[(crc ^ *data) & 0xff] ^ crc >> 8;
    return crc;
}
