/* Livermore-style: running sums. */
void prefix_sum(int n, double *restrict x, const double *restrict y)
{
    for (int k = 1; k < n; k++)
        x[k] = x[k - 1] + y[k];
}
