/* The first stage of a radix-4 FFT, whose twiddle factors are all 1. */
struct point {
    float re, im;
};

void fft_radix4(int butterflies, struct point *x)
{
    for (int i = 0; i < butterflies; i++, x += 4) {
        struct point s0 = {x[0].re + x[2].re, x[0].im + x[2].im}, d0 = {x[0].re - x[2].re, x[0].im - x[2].im};
        struct point s1 = {x[1].re + x[3].re, x[1].im + x[3].im}, d1 = {x[1].re - x[3].re, x[1].im - x[3].im};
        x[0] = (struct point){s0.re + s1.re, s0.im + s1.im};
        x[1] = (struct point){d0.re + d1.im, d0.im - d1.re};
        x[2] = (struct point){s0.re - s1.re, s0.im - s1.im};
        x[3] = (struct point){d0.re - d1.im, d0.im + d1.re};
    }
}
