/* One Gauss-Seidel sweep, in place: each point needs its new left and upper neighbours. */
void seidel_2d(int rows, int cols, float a[rows][cols])
{
    for (int i = 1; i < rows - 1; i++)
        for (int j = 1; j < cols - 1; j++)
            a[i][j] = 0.25f * (a[i - 1][j] + a[i + 1][j] + a[i][j + 1] + a[i][j - 1]);
}
