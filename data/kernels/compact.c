/* Copies the elements above a threshold, and returns how many there were. */
int compact(int n, float threshold, const float *restrict in, float *restrict out)
{
    int kept = 0;
    for (int i = 0; i < n; i++)
        if (in[i] > threshold)
            out[kept++] = in[i];
    return kept;
}
