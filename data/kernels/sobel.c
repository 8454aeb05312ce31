/* The gradient magnitude of an image, as a clipped sum of absolute values. */
#include <stdint.h>
#include <stdlib.h>

void sobel(int rows, int cols, const uint8_t in[restrict rows][cols], uint8_t out[restrict rows][cols])
{
    for (int y = 1; y < rows - 1; y++)
        for (int x = 1; x < cols - 1; x++) {
            int rising = in[y - 1][x + 1] - in[y + 1][x - 1], falling = in[y + 1][x + 1] - in[y - 1][x - 1];
            int gx = falling + rising + 2 * (in[y][x + 1] - in[y][x - 1]);
            int gy = falling - rising + 2 * (in[y + 1][x] - in[y - 1][x]);
            int magnitude = abs(gx) + abs(gy);
            out[y][x] = (uint8_t)(magnitude > 255 ? 255 : magnitude);
        }
}
