/* A low-pass filter that keeps every second output. */
void fir_decimate(int n, int taps, const float *restrict x, const float *restrict h, float *restrict y)
{
    for (int i = 0; i < n; i++) {
        float sum = 0.0f;
        for (int k = 0; k < taps; k++)
            sum += h[k] * x[2 * i + k];
        y[i] = sum;
    }
}
