/* The sum of absolute differences between a row of pixels and each shift of a reference row. */
#include <stdint.h>
#include <stdlib.h>

void motion_search(int shifts, int width, const uint8_t *restrict row, const uint8_t *restrict reference,
                   uint32_t *restrict cost)
{
    for (int s = 0; s < shifts; s++) {
        uint32_t sum = 0;
        for (int x = 0; x < width; x++)
            sum += (uint32_t)abs(row[x] - reference[s + x]);
        cost[s] = sum;
    }
}
