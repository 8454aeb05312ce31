/* Livermore-style: a fragment of a hydrodynamics code. */
void hydro(int n, double q, double r, double t, double *restrict x, const double *restrict y, const double *restrict z)
{
    for (int k = 0; k < n; k++)
        x[k] = q + y[k] * (r * z[k + 10] + t * z[k + 11]);
}
