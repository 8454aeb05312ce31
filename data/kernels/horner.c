/* One polynomial at many points, by Horner's rule. */
void horner(int n, int terms, const double *restrict c, const double *restrict x, double *restrict y)
{
    for (int i = 0; i < n; i++) {
        double value = 0.0;
        for (int k = terms - 1; k >= 0; k--)
            value = value * x[i] + c[k];
        y[i] = value;
    }
}
