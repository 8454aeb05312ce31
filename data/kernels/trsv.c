/* BLAS 2: forward substitution with a unit lower triangle. The inner bound varies with the row. */
void trsv(int n, const double l[restrict n][n], double *restrict x)
{
    for (int i = 1; i < n; i++) {
        double sum = x[i];
        for (int j = 0; j < i; j++)
            sum -= l[i][j] * x[j];
        x[i] = sum;
    }
}
