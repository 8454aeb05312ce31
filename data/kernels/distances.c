/* The squared distance from a query to each of several points. */
void distances(int points, int dims, const float p[restrict points][dims], const float *restrict query,
               float *restrict out)
{
    for (int i = 0; i < points; i++) {
        float sum = 0.0f;
        for (int d = 0; d < dims; d++) {
            float delta = p[i][d] - query[d];
            sum += delta * delta;
        }
        out[i] = sum;
    }
}
