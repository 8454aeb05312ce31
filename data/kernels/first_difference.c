/* Livermore-style: differences of neighbours. The arrays may overlap. */
void first_difference(int n, double *x, const double *y)
{
    for (int k = 0; k < n; k++)
        x[k] = y[k + 1] - y[k];
}
