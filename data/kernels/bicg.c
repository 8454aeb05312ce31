/* The two products of a biconjugate-gradient step: q = A p and s += transpose(A) r. */
void bicg(int m, int n, const double a[restrict m][n], const double *restrict p, const double *restrict r,
          double *restrict q, double *restrict s)
{
    for (int i = 0; i < m; i++) {
        double sum = 0.0;
        for (int j = 0; j < n; j++) {
            s[j] += r[i] * a[i][j];
            sum += a[i][j] * p[j];
        }
        q[i] = sum;
    }
}
