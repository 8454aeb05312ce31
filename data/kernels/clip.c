/* Limits each sample to a range. */
void clip(int n, float low, float high, const float *restrict in, float *restrict out)
{
    for (int i = 0; i < n; i++)
        out[i] = in[i] < low ? low : in[i] > high ? high : in[i];
}
