/* With no -O flag, clang 22 sets m0 once for this loop, and printf overwrites it. */
#include <stdio.h>

int main(void) {
  int last = 0;
#pragma omp target teams distribute parallel for map(last)
  for (int i = 1; i <= 18; ++i) {
    printf("line %d\n", i);
    if (i == 18)
      last = i;
  }
  return last != 18;
}
