/* How many steps a point takes to escape, up to a limit. */
int mandelbrot(double cx, double cy, int limit)
{
    double x = 0.0, y = 0.0;
    int steps = 0;
    while (steps < limit && x * x + y * y <= 4.0) {
        double next = x * x - y * y + cx;
        y = 2.0 * x * y + cy;
        x = next;
        steps++;
    }
    return steps;
}
