/* BT.601 luma from packed RGB, in 8-bit fixed point. */
#include <stddef.h>
#include <stdint.h>

void rgb_to_luma(size_t pixels, const uint8_t *restrict rgb, uint8_t *restrict luma)
{
    for (size_t i = 0; i < pixels; i++, rgb += 3)
        luma[i] = (uint8_t)((77 * rgb[0] + 150 * rgb[1] + 29 * rgb[2] + 128) >> 8);
}
