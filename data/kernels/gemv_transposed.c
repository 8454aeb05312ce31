/* BLAS 2: y += transpose(A) x. */
void gemv_transposed(int m, int n, const float *restrict a, const float *restrict x, float *restrict y)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++)
            y[j] += a[i * n + j] * x[i];
}
