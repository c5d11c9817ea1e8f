/* Teams of threads add up 1 to 256. Without OMP_TARGET_OFFLOAD=MANDATORY the host may do the work. */
#include <omp.h>
#include <stdio.h>

enum { LAST = 256 };

int main(void) {
    int total = 0;
#pragma omp target teams distribute parallel for reduction(+ : total)
    for (int term = 1; term <= LAST; term++)
        total += term;

    printf("sum=%d devices=%d default=%d\n", total, omp_get_num_devices(), omp_get_default_device());
    return total != LAST * (LAST + 1) / 2;
}
