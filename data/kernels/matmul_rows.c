/* BLAS 3: C += A B, as updates of whole rows. */
void matmul_rows(int m, int n, int p, const double a[restrict m][p], const double b[restrict p][n],
                 double c[restrict m][n])
{
    for (int i = 0; i < m; i++)
        for (int k = 0; k < p; k++)
            for (int j = 0; j < n; j++)
                c[i][j] += a[i][k] * b[k][j];
}
