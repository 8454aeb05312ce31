/* A finite impulse response filter on complex samples, with real and imaginary parts interleaved. */
void fir_complex(int n, int taps, const float *restrict x, const float *restrict h, float *restrict y)
{
    for (int i = 0; i < n; i++) {
        float re = 0.0f, im = 0.0f;
        for (int k = 0; k < taps; k++) {
            re += h[2 * k] * x[2 * (i + k)] - h[2 * k + 1] * x[2 * (i + k) + 1];
            im += h[2 * k] * x[2 * (i + k) + 1] + h[2 * k + 1] * x[2 * (i + k)];
        }
        y[2 * i] = re;
        y[2 * i + 1] = im;
    }
}
