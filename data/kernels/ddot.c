/* BLAS 1: the inner product of two vectors, summed in order. */
double ddot(int n, const double *x, const double *y)
{
    double sum = 0.0;
    for (int i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}
