/* Merges two sorted arrays until one ends, and returns how many elements were written. */
int merge(int na, const int *restrict a, int nb, const int *restrict b, int *restrict out)
{
    int i = 0, j = 0;
    while (i < na && j < nb) {
        int x = a[i], y = b[j];
        out[i + j] = x <= y ? x : y;
        i += x <= y;
        j += x > y;
    }
    return i + j;
}
