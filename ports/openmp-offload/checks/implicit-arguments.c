/* What the plugin gives a kernel after its own arguments, for the code object version VERSION. */
#include <stdint.h>
#include <stdio.h>

enum { SIZE_OF_FOUR = 56, PRIVATE_BASE = 192, SHARED_BASE = 196, QUEUE = 200, QUEUE_SHARED = 64, QUEUE_PRIVATE = 68 };

#define AT(type, base, offset) (*(const type *)((const char *)(base) + (offset)))

#pragma omp declare target
static int inspect(void) {
#if !defined(__AMDGPU__)
    return 0;
#elif VERSION == 4
    const void *implicit = (const void *)__builtin_amdgcn_implicitarg_ptr();
    uint64_t any = 0;
    for (int offset = 0; offset < SIZE_OF_FOUR; offset += 8)
        any |= AT(uint64_t, implicit, offset);
    return any == 0;
#else
    const void *implicit = (const void *)__builtin_amdgcn_implicitarg_ptr();
    uint64_t queue = AT(uint64_t, implicit, QUEUE);
    return queue != 0 && AT(uint32_t, implicit, SHARED_BASE) == AT(uint32_t, queue, QUEUE_SHARED) &&
           AT(uint32_t, implicit, PRIVATE_BASE) == AT(uint32_t, queue, QUEUE_PRIVATE);
#endif
}
#pragma omp end declare target

int main(void) {
    int is_right = 0;
#pragma omp target map(tofrom : is_right)
    is_right = inspect();

    printf("%s version %d\n", is_right ? "pass" : "fail", VERSION);
    return 0;
}
