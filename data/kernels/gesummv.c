/* BLAS 2: y = alpha A x + beta B x. */
void gesummv(int n, double alpha, double beta, const double a[restrict n][n], const double b[restrict n][n],
             const double *restrict x, double *restrict y)
{
    for (int i = 0; i < n; i++) {
        double ax = 0.0, bx = 0.0;
        for (int j = 0; j < n; j++) {
            ax += a[i][j] * x[j];
            bx += b[i][j] * x[j];
        }
        y[i] = alpha * ax + beta * bx;
    }
}
