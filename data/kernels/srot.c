/* BLAS 1: applies a plane rotation to two vectors. */
void srot(int n, float *restrict x, float *restrict y, float c, float s)
{
    for (int i = 0; i < n; i++) {
        float t = c * x[i] + s * y[i];
        y[i] = c * y[i] - s * x[i];
        x[i] = t;
    }
}
