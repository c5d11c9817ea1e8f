/* One value goes to the device and back. Without OMP_TARGET_OFFLOAD=MANDATORY the host may do the work. */
#include <omp.h>
#include <stdio.h>

int main(void) {
    int answer = 0;
#pragma omp target map(tofrom : answer)
    answer = 42;

    printf("x=%d devices=%d default=%d\n", answer, omp_get_num_devices(), omp_get_default_device());
    return answer != 42;
}
