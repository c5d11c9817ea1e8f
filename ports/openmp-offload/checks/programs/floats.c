/* Single precision, which must round as the host does. */
#include "print.h"

float x[300], y[300];
int rounded[300];

int main(void) {
  for (int i = 0; i < 300; i++)
    x[i] = (i - 150) * 0.37f, y[i] = 1.0f / (i + 1);
#pragma omp target teams distribute parallel for map(to : x) map(y, rounded)
  for (int i = 0; i < 300; i++) {
    y[i] = (2.5f * x[i] + y[i]) / (x[i] * x[i] + 3) + __builtin_fmaf(x[i], y[i], -1);
    rounded[i] = (int)(1000 * y[i]) + (int)__builtin_floorf(x[i]);
  }
  PRINT(y), PRINT(rounded);
}
