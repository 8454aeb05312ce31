/* The correlation of a window with itself at each lag, as linear prediction needs. */
void autocorrelation(int lags, int n, const float *restrict x, double *restrict r)
{
    for (int lag = 0; lag < lags; lag++) {
        double sum = 0.0;
        for (int i = 0; i < n; i++)
            sum += (double)x[i] * x[i + lag];
        r[lag] = sum;
    }
}
