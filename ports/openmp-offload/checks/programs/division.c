/* The card has no instruction that divides integers. */
#include "print.h"

unsigned long results[150][3];

int main(void) {
#pragma omp target teams distribute parallel for map(from : results)
  for (int i = 0; i < 150; i++) {
    unsigned long large = 0x9e3779b97f4a7c15 * (i + 1), small = large >> i % 64 | 1;
    results[i][0] = large * 31 / small;
    results[i][1] = (long)large % (long)(small >> 1 | 1);
    results[i][2] = (int)large / (i - 200) + (unsigned)large % (i + 1);
  }
  PRINT(results);
}
