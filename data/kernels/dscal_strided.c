/* BLAS 1: scales every inc-th element. */
void dscal_strided(int n, double a, double *x, int inc)
{
    for (int i = 0; i < n; i++)
        x[i * inc] *= a;
}
