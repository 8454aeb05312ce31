/* One sweep of a five-point average. */
void jacobi_2d(int rows, int cols, const float in[restrict rows][cols], float out[restrict rows][cols])
{
    for (int i = 1; i < rows - 1; i++)
        for (int j = 1; j < cols - 1; j++)
            out[i][j] = 0.2f * (in[i][j] + in[i][j - 1] + in[i][j + 1] + in[i - 1][j] + in[i + 1][j]);
}
