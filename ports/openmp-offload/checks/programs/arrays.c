/* Mapped arrays of every integer width, with odd lengths and a section that starts at an odd address. */
#include "print.h"

signed char bytes[1001];
unsigned short shorts[1001];
int ints[1001];
long longs[1001];

int main(void) {
  for (int i = 0; i < 1001; i++)
    bytes[i] = i * 7, shorts[i] = i * 131;
#pragma omp target teams distribute parallel for map(tofrom : bytes[3 : 995]) map(to : shorts) map(from : ints[3 : 995]) map(longs)
  for (int i = 3; i < 998; i++) {
    ints[i] = bytes[i] * shorts[1000 - i];
    longs[i] += (long)ints[i] * ints[i] - i;
    bytes[i] ^= shorts[i] >> 3;
  }
  PRINT(bytes), PRINT(ints), PRINT(longs);
}
