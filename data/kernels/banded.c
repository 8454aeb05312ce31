/* Livermore-style: a strided inner product from a banded linear system. */
double banded(int n, double start, const double *x, const double *y)
{
    for (int j = 4; j < n; j += 5)
        start -= *x++ * y[j];
    return start;
}
