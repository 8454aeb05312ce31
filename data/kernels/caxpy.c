/* BLAS 1: y = a x + y for complex numbers. */
typedef struct {
    float re, im;
} complex32;

static inline complex32 multiply(complex32 a, complex32 b)
{
    return (complex32){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

void caxpy(int n, float re, float im, const complex32 *restrict x, complex32 *restrict y)
{
    const complex32 a = {re, im};
    for (int i = 0; i < n; i++) {
        complex32 product = multiply(a, x[i]);
        y[i].re += product.re;
        y[i].im += product.im;
    }
}
