/* Calls that stay calls, with structures, a global of the card's, and a private array behind a pointer. */
#include "print.h"

struct pair {
  short low;
  long high;
};

#pragma omp declare target
int weights[4] = {3, 1, 4, 1};

__attribute__((noinline)) static void sort(int *values, int count) {
  for (int i = 1; i < count; i++)
    for (int j = i; j > 0 && values[j - 1] > values[j]; j--) {
      int moved = values[j];
      values[j] = values[j - 1], values[j - 1] = moved;
    }
}

__attribute__((noinline)) static struct pair ends(int seed) {
  int values[9];
  for (int i = 0; i < 9; i++)
    values[i] = (seed + 5) * (i + 2) * weights[i % 4] % 101;
  sort(values, 9);
  return (struct pair){values[1], (long)values[7] << 33};
}
#pragma omp end declare target

long results[100];

int main(void) {
  weights[2] = 9;
#pragma omp target update to(weights)
#pragma omp target teams distribute parallel for map(from : results)
  for (int i = 0; i < 100; i++) {
    struct pair found = ends(i);
    results[i] = found.high - found.low;
  }
  PRINT(results);
}
