/* Links only if the compiler can read the device libraries and OpenMP's device runtime. */
#include <math.h>

int main(int count, char **words) {
  float x = count;
#pragma omp target map(tofrom : x)
  x = erff(x);
  return x > 1;
}
