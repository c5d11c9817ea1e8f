/* Several reductions at once, over teams whose last wave is not full. The doubles add without rounding. */
#include <stdio.h>

int main(void) {
  long sum = 0;
  int least = 1 << 30;
  unsigned bits = 0;
  double quarters = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(100) \
    reduction(+ : sum, quarters) reduction(min : least) reduction(^ : bits)
  for (int i = 0; i < 1000; i++) {
    int value = (i * 7919 + 13) % 1009 - 300;
    sum += (long)value * (1 << 24), quarters += value * 0.25, bits ^= value * 2654435761u;
    least = value < least ? value : least;
  }
  printf("%ld %.2f %d %x\n", sum, quarters, least, bits);
}
