/* One thread stores one number. */
#include "on-each-gpu.h"

static int store(int *where) {
  int x = 0, ran = NOWHERE;
#pragma omp target map(tofrom : x, ran)
  {
    x = 42;
    ran = COMPILED_FOR;
  }
  *where = ran;
  return x;
}

int main(void) { return on_each_gpu("x", store, 42); }
