/* Livermore-style: elimination below the diagonal, a first-order recurrence through memory. */
void tridiagonal(int n, double *restrict x, const double *restrict y, const double *restrict z)
{
    for (int i = 1; i < n; i++)
        x[i] = z[i] * (y[i] - x[i - 1]);
}
