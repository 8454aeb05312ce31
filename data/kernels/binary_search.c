/* The first position in a sorted array whose element is not below a key. */
int binary_search(int n, const int *sorted, int key)
{
    int low = 0, high = n;
    while (low < high) {
        int middle = low + ((high - low) >> 1);
        if (__builtin_expect_with_probability(sorted[middle] < key, 1, 0.5))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
