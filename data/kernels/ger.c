/* BLAS 2: the rank-one update A += x transpose(y). */
void ger(int m, int n, float a[restrict m][n], const float *restrict x, const float *restrict y)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            a[i][j] += x[i] * y[j];
}
