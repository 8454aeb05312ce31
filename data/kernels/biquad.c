/* A second-order recursive filter in transposed direct form II. */
struct biquad {
    float b0, b1, b2, a1, a2;
    float z1, z2;
};

void biquad(struct biquad *restrict f, const float *restrict in, float *restrict out, unsigned count)
{
    float z1 = f->z1, z2 = f->z2;
    while (count-- > 0) {
        float x = *in++;
        float y = f->b0 * x + z1;
        z1 = f->b1 * x + z2 - f->a1 * y;
        z2 = f->b2 * x - f->a2 * y;
        *out++ = y;
    }
    f->z1 = z1;
    f->z2 = z2;
}
