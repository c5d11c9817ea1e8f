// sgemm SIZE TIMES: multiplies two square matrices of floats that often, with OpenBLAS on one thread.
#include <cblas.h>
#include <stdlib.h>

int main(int count, char **words) {
    if (count != 3) return 2;
    int n = atoi(words[1]);
    float *a = malloc(3 * sizeof(float) * n * n), *b = a + n * n, *c = b + n * n;
    for (int i = 0; i < n * n; i++) a[i] = 1, b[i] = 2;
    openblas_set_num_threads(1);
    for (int times = atoi(words[2]); times > 0; times--) {
        cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, a, n, b, n, 0, c, n);
    }
    return c[n * n - 1] != 2 * n;
}
