/* One sample through an all-pole lattice filter. */
float lattice(int order, float sample, const float *restrict k, float *restrict state)
{
    for (int m = order - 1; m >= 0; m--) {
        sample -= k[m] * state[m];
        state[m + 1] = state[m] + k[m] * sample;
    }
    state[0] = sample;
    return sample;
}
