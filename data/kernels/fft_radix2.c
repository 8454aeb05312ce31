/* One stage of a radix-2 decimation-in-time FFT, in place. */
void fft_radix2(int groups, int half, float *restrict re, float *restrict im, const float *restrict wr,
                const float *restrict wi)
{
    for (int g = 0; g < groups; g++)
        for (int k = 0; k < half; k++) {
            int top = 2 * half * g + k, bottom = top + half;
            float tr = wr[k] * re[bottom] - wi[k] * im[bottom];
            float ti = wr[k] * im[bottom] + wi[k] * re[bottom];
            float ur = re[top], ui = im[top];
            re[top] = ur + tr;
            im[top] = ui + ti;
            re[bottom] = ur - tr;
            im[bottom] = ui - ti;
        }
}
