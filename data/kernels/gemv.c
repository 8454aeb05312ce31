/* BLAS 2: y = A x, by rows. */
void gemv(int m, int n, const float *restrict a, const float *restrict x, float *restrict y)
{
    for (int i = 0; i < m; i++) {
        float sum = 0.0f;
        for (int j = 0; j < n; j++)
            sum += a[i * n + j] * x[j];
        y[i] = sum;
    }
}
