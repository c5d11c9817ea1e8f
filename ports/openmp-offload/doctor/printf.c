/* A parallel loop that calls `printf` 18 times on each device. */
#include "on-each-gpu.h"

enum { LINES = 18 };

static int print(int *where) {
  int ran = NOWHERE;
#pragma omp target teams distribute parallel for map(tofrom : ran)
  for (int i = 1; i <= LINES; ++i) {
    printf("line %d\n", i);
    if (i == LINES)
      ran = COMPILED_FOR;
  }
  *where = ran;
  return LINES;
}

int main(void) { return on_each_gpu("iterations", print, LINES); }
