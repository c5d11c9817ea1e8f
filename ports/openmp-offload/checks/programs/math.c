/* AMD's math library against glibc's, to as many digits as both promise. */
#include <math.h>
#include <stdio.h>

int main(void) {
  double in[8] = {0.1, 0.75, 2, 9.5, 40, 333, 1e10, 1e200}, wide[8][4];
  float narrow[8][2];
#pragma omp target parallel for map(to : in) map(from : wide, narrow) num_threads(8)
  for (int i = 0; i < 8; i++) {
    wide[i][0] = sin(in[i]), wide[i][1] = log(in[i]), wide[i][2] = pow(in[i], 0.3), wide[i][3] = atan(in[i]);
    narrow[i][0] = expf(-0.7f * i), narrow[i][1] = cosf(1.3f * i);
  }
  for (int i = 0; i < 8; i++)
    printf("%.11g %.11g %.11g %.11g %.4g %.4g\n", wide[i][0], wide[i][1], wide[i][2], wide[i][3], narrow[i][0], narrow[i][1]);
}
