/* The index of the first element that equals a key, or -1. */
int find_first(int n, const int *x, int key)
{
    for (int i = 0; i < n; i++)
        if (x[i] == key)
            return i;
    return -1;
}
