/* The card asks the host to print, and waits for it. */
#include <stdio.h>

int main(void) {
#pragma omp target
  for (int i = 0; i < 18; i++)
    printf("line %d of %s: %.2f\n", i, "eighteen", i / 4.0);
}
