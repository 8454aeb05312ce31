/* A finite impulse response filter. */
void fir(int n, int taps, const float *restrict x, const float *restrict h, float *restrict y)
{
    for (int i = 0; i < n; i++) {
        float sum = 0.0f;
        for (int k = 0; k < taps; k++)
            sum += h[k] * x[i + k];
        y[i] = sum;
    }
}
