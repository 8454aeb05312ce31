/* One sweep of a three-point average. */
void jacobi_1d(int n, const float *restrict in, float *restrict out)
{
    for (int i = 1; i < n - 1; i++)
        out[i] = (in[i - 1] + in[i] + in[i + 1]) * (1.0f / 3.0f);
}
