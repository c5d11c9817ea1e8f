/* Each team's main thread works alone between two parallel regions, which share a table of the team's. */
#include "print.h"

int rows[6][100];

int main(void) {
#pragma omp target teams distribute num_teams(5) thread_limit(64) map(from : rows)
  for (int row = 0; row < 6; row++) {
    int table[100];
#pragma omp parallel for
    for (int i = 0; i < 100; i++)
      table[i] = (row + 2) * i % 37;
    for (int i = 1; i < 100; i++)
      table[i] += table[i - 1];
#pragma omp parallel for
    for (int i = 0; i < 100; i++)
      rows[row][i] = table[99 - i];
  }
  PRINT(rows);
}
