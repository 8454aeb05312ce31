/* CRC-16/CCITT, a bit at a time. */
#include <stdint.h>

uint16_t crc16_bits(const uint8_t *data, int length)
{
    uint16_t crc = 0xffff;
    for (int i = 0; i < length; i++) {
        crc ^= (uint16_t)(data[i] << 8);
        for (int bit = 0; bit < 8; bit++)
            crc = (uint16_t)(crc & 0x8000 ? crc << 1 ^ 0x1021 : crc << 1);
    }
    return crc;
}
