/* Livermore-style: a fragment of an equation of state. */
void state_equation(int n, double q, double r, double t, double *restrict x, const double *restrict u,
                    const double *restrict y, const double *restrict z)
{
    for (int k = 0; k < n; k++) {
        double near = u[k + 3] + r * (u[k + 2] + r * u[k + 1]);
        double far = u[k + 6] + q * (u[k + 5] + q * u[k + 4]);
        x[k] = u[k] + r * (z[k] + r * y[k]) + t * (near + t * far);
    }
}
