/* A least-mean-squares step: adapts the weights, and filters with the new ones. */
float lms_update(int taps, float step, const float *restrict x, float *restrict w)
{
    float y = 0.0f;
    for (int k = 0; k < taps; k++) {
        w[k] += step * x[k + 1];
        y += w[k] * x[k];
    }
    return y;
}
