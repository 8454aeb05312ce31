/* The Adler-32 checksum, reducing by subtraction. */
#include <stdint.h>

uint32_t adler32(const uint8_t *data, int length)
{
    enum { MODULUS = 65521 };
    uint32_t a = 1, b = 0;
    for (int i = 0; i < length; i++) {
        a += data[i];
        if (__builtin_expect(a >= MODULUS, 0))
            a -= MODULUS;
        b += a;
        if (b >= MODULUS)
            b -= MODULUS;
    }
    return b << 16 | a;
}
