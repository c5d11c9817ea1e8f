#include <math.h>

enum { SIZE = 256, FREQUENCY = 5 };
void rdft(int size, int direction, double *values, int *work, double *table);

int main(void)
{
    double values[SIZE], table[SIZE];
    int work[SIZE] = {0};
    for (int at = 0; at < SIZE; at++)
        values[at] = cos(2 * M_PI * FREQUENCY * at / SIZE);
    rdft(SIZE, 1, values, work, table);
    for (int at = 0; at < SIZE; at++)
        if (!(fabs(values[at] - (at == 2 * FREQUENCY ? SIZE / 2 : 0)) < 1e-9))
            return 1;
}
