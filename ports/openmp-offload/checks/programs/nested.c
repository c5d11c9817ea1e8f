/* A product of matrices, with two loops collapsed and one inside. */
#include "print.h"

int a[17][23], b[23][19], product[17][19];

int main(void) {
  for (int k = 0; k < 23; k++)
    for (int i = 0; i < 17; i++)
      a[i][k] = i * k % 11 - 5, b[k][i + k % 3] = i - k;
#pragma omp target teams distribute parallel for collapse(2) map(to : a, b) map(product)
  for (int i = 0; i < 17; i++)
    for (int j = 0; j < 19; j++)
      for (int k = 0; k < 23; k++)
        product[i][j] += a[i][k] * b[k][j];
  PRINT(product);
}
