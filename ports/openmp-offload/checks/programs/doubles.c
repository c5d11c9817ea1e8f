/* Cube roots by Newton's method, in double precision. */
#include "print.h"

double roots[200];
long scaled[200];

int main(void) {
#pragma omp target teams distribute parallel for map(from : roots, scaled)
  for (int i = 0; i < 200; i++) {
    double cube = 1 + i * 12.75, root = __builtin_sqrt(cube);
    for (int step = 0; step < 12; step++)
      root -= (root * root * root - cube) / (3 * root * root);
    roots[i] = root, scaled[i] = root * 1e15;
  }
  printf("%.17g\n", roots[199]);
  PRINT(roots), PRINT(scaled);
}
