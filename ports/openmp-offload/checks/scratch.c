/* Kernels with private arrays of several sizes, so that some blocks of scratch are no whole number of large pages. */
#include <stdio.h>

#define KERNEL(words)                                                                                                  \
  _Pragma("omp target teams distribute parallel for num_teams(1) thread_limit(64) map(sums)")                          \
  for (int lane = 0; lane < 64; lane++) {                                                                              \
    volatile int own[words];                                                                                           \
    for (int i = 0; i < words; i++)                                                                                    \
      own[i] = i;                                                                                                      \
    sums[lane] += own[lane % words];                                                                                   \
  }

int main(void) {
  int sums[64] = {0};
  KERNEL(64) KERNEL(68) KERNEL(72) KERNEL(76)
  printf("%d\n", sums[63]);
}
