/* What the compiler leaves to libgcc, and libm. */
#include "expect.h"
#include <complex.h>
#include <math.h>

int main(void)
{
    volatile __int128 big = (__int128)1000003 << 80;
    volatile long double third = 1.0L / 3;
    volatile double complex turn = I;
    volatile unsigned long bits = 0xf0f0;
    volatile double two = 2;
    volatile int power = 10;
    EXPECT(big / 1000003 == (__int128)1 << 80 && (big + 5) % 1000003 == 5);
    EXPECT((double)big == ldexp(1000003, 80) && (__int128)(double)big == big && (__int128)(long double)big == big);
    EXPECT(third * 3 == 1 && third != (double)third && (long)(third * 30.5L) == 10);
    EXPECT(turn * turn == -1 && 1 / turn == -I);
    EXPECT(__builtin_popcountl(bits) == 8 && __builtin_parityl(bits + 1) == 1);
    EXPECT(__builtin_powi(two, power) == 1024 && fabs(exp(log(two)) - 2) < 1e-15);
}
