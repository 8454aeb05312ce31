/* Livermore-style: moves particles through a periodic field and deposits their charge. */
void particle_push(int n, float dt, float *restrict position, float *restrict velocity, const float *restrict field,
                   float *restrict charge)
{
    for (int p = 0; p < n; p++) {
        velocity[p] += dt * field[(int)position[p] & 63];
        position[p] += dt * velocity[p];
        charge[(int)position[p] & 63] += 1.0f;
    }
}
