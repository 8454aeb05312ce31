/* The power of a signal at several frequencies, by Goertzel's recurrence. */
void goertzel(int bins, int n, const float *restrict x, const float *restrict coefficient, float *restrict power)
{
    for (int b = 0; b < bins; b++) {
        float c = coefficient[b], s1 = 0.0f, s2 = 0.0f;
        for (int i = 0; i < n; i++) {
            float s0 = x[i] - s2 + c * s1;
            s2 = s1;
            s1 = s0;
        }
        power[b] = s1 * s1 + s2 * s2 - c * s1 * s2;
    }
}
