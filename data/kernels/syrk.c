/* BLAS 3: C = alpha A transpose(A) + beta C, over the whole square. */
void syrk(int n, int p, double alpha, double beta, const double a[restrict n][p], double c[restrict n][n])
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            double sum = 0.0;
            for (int k = 0; k < p; k++)
                sum += a[i][k] * a[j][k];
            c[i][j] = alpha * sum + beta * c[i][j];
        }
}
