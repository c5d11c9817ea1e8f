/* Teams of threads add up 1 to 256, which takes the launch bounds, shared memory, barriers and atomics. */
#include "on-each-gpu.h"

static int add(int *where) {
  int sum = 0, ran = NOWHERE;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(tofrom : ran)
  for (int i = 1; i <= 256; ++i) {
    sum += i;
    if (i == 256)
      ran = COMPILED_FOR;
  }
  *where = ran;
  return sum;
}

int main(void) { return on_each_gpu("sum", add, 32896); }
