/* Many threads of several teams on the same few words. */
#include "print.h"

int histogram[7], tickets[300];

int main(void) {
  int next = 0, bits = 0;
  long total = 0;
  double halves = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(128) map(histogram, tickets, next, bits, total, halves)
  for (int i = 0; i < 300; i++) {
    int ticket;
#pragma omp atomic
    histogram[i * i % 7]++;
#pragma omp atomic capture
    ticket = next++;
    tickets[ticket] += ticket + 1;
#pragma omp atomic
    bits ^= i * 40503;
#pragma omp atomic
    total += (long)i << 28;
    if (i % 16 == 0) {
#pragma omp atomic
      halves += i + 0.5;
    }
  }
  printf("%d %d %ld %.1f\n", next, bits, total, halves);
  PRINT(histogram), PRINT(tickets);
}
