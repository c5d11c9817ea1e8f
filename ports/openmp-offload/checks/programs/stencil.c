/* Data stays on the card through more launches than a queue has packets. */
#include "print.h"

unsigned cells[2][64];

int main(void) {
  cells[0][20] = 1;
#pragma omp target data map(cells)
  for (int step = 0; step < 140; step++) {
#pragma omp target parallel for num_threads(64) thread_limit(64)
    for (int i = 0; i < 64; i++)
      cells[1 - step % 2][i] = cells[step % 2][(i + 63) % 64] + 3 * cells[step % 2][(i + 1) % 64];
    if (step == 70) {
#pragma omp target update from(cells)
      PRINT(cells);
    }
  }
  PRINT(cells);
}
