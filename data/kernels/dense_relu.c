/* A fully connected network layer with a bias and a rectifier. */
void dense_relu(int outputs, int inputs, const float w[restrict outputs][inputs], const float *restrict bias,
                const float *restrict x, float *restrict y)
{
    for (int i = 0; i < outputs; i++) {
        float sum = bias[i];
        for (int j = 0; j < inputs; j++)
            sum += w[i][j] * x[j];
        y[i] = sum > 0.0f ? sum : 0.0f;
    }
}
