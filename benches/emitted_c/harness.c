/* Prints the cycles of one call of `original` and of `emitted`. RESULT, PARAMETERS and ARGUMENTS describe the call. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

RESULT original(PARAMETERS);
RESULT emitted(PARAMETERS);

static _Alignas(64) unsigned char arena[16 << 20];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

/* Each of these returns the nanoseconds of one step, over `count` of them. */
static double time_calls(RESULT (*function)(PARAMETERS), long count)
{
    double start = now();
    for (long i = 0; i < count; i++)
        function(ARGUMENTS);
    return (now() - start) / count;
}

static double time_adds(long count)
{
    double start = now();
    unsigned long x = 1;
#pragma GCC unroll 8
    for (long i = 0; i < count; i++) {
        x += i;
        __asm__ volatile("" : "+r"(x), "+r"(i));
    }
    return (now() - start) / count;
}

static void keep_least(double *least, double time)
{
    *least = time < *least ? time : *least;
}

int main(void)
{
    FILE *file = fopen("arena", "rb");
    if (!file || (fread(arena, 1, sizeof arena, file), ferror(file)))
        return 1;
#ifdef __SSE__
    /* Repeated updates in place decay to subnormal numbers, which are slow. */
    _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
    /* The best of many short samples is one that nothing interrupted. */
    time_calls(original, 2);
    long count = 1 + (long)(30e3 / (1 + time_calls(original, 2)));
    double cycle = 1e18, before = 1e18, after = 1e18;
    for (int sample = 0; sample < 300; sample++) {
        keep_least(&cycle, time_adds(80000));
        keep_least(&before, time_calls(original, count));
        keep_least(&after, time_calls(emitted, count));
    }
    printf("%f %f\n", before / cycle, after / cycle);
}
