/* Compares the kernels with plain loops. The values are small integers, so the results are exact. */
#include <cblas.h>
#include <stdio.h>

enum { MOST = 131 };

#define AGREES(T, gemm, dot)                                                                   \
    static int gemm##_agrees(int n) {                                                          \
        static T a[MOST * MOST], b[MOST * MOST], c[MOST * MOST];                               \
        for (int i = 0; i < n * n; i++) a[i] = i % 7 - 3, b[i] = i % 5 - 2;                    \
        gemm(CblasRowMajor, CblasNoTrans, CblasTrans, n, n, n, 1, a, n, b, n, 0, c, n);        \
        for (int i = 0; i < n * n; i++) {                                                      \
            T *row = a + i / n * n, *column = b + i % n * n, sum = 0;                          \
            for (int k = 0; k < n; k++) sum += row[k] * column[k];                             \
            if (c[i] != sum || (i < n && dot(n, row, 1, column, 1) != sum)) return 0;          \
        }                                                                                      \
        return 1;                                                                              \
    }

AGREES(float, cblas_sgemm, cblas_sdot)
AGREES(double, cblas_dgemm, cblas_ddot)

int main(void) {
    puts(openblas_get_config());
    for (int n = 1; n <= MOST; n += n < 19 ? 1 : 56) {
        if (!cblas_sgemm_agrees(n) || !cblas_dgemm_agrees(n)) {
            printf("a product of size %d is wrong\n", n);
            return 1;
        }
    }
    return 0;
}
