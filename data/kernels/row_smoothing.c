/* Exponential smoothing along each row of an image. */
void row_smoothing(int rows, int cols, float alpha, const float in[restrict rows][cols], float out[restrict rows][cols])
{
    for (int i = 0; i < rows; i++) {
        float level = 0.0f;
        for (int j = 0; j < cols; j++) {
            level += alpha * (in[i][j] - level);
            out[i][j] = level;
        }
    }
}
