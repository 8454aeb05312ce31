/* One explicit step of the heat equation on a cube. */
void heat_3d(int n, float rate, const float in[restrict n][n][n], float out[restrict n][n][n])
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            for (int k = 1; k < n - 1; k++) {
                float around = in[i - 1][j][k] + in[i + 1][j][k] + in[i][j - 1][k] + in[i][j + 1][k] +
                               in[i][j][k - 1] + in[i][j][k + 1];
                out[i][j][k] = in[i][j][k] + rate * (around - 6.0f * in[i][j][k]);
            }
}
