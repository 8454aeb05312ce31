/* The product of a matrix and a vector in the (min, +) semiring: one round of shortest paths. */
void min_plus(int n, const float w[restrict n][n], const float *restrict from, float *restrict to)
{
    for (int i = 0; i < n; i++) {
        float best = from[i];
        for (int j = 0; j < n; j++) {
            float through = w[i][j] + from[j];
            if (through < best)
                best = through;
        }
        to[i] = best;
    }
}
