/* Neighbouring lanes take different branches, and leave a loop at different times. */
#include "print.h"

int steps[200];

int main(void) {
#pragma omp target teams distribute parallel for map(from : steps)
  for (int i = 0; i < 200; i++) {
    int count = 0;
    for (unsigned n = i + 1; n != 1; count++) {
      if (n > 3000 && i % 5 == 0)
        break;
      n = n % 2 ? 3 * n + 1 : n / 2;
    }
    switch (i % 4) {
    case 0: count = -count; break;
    case 1: count *= 3; /* fall through */
    case 2: count += 1000;
    }
    steps[i] = count;
  }
  PRINT(steps);
}
