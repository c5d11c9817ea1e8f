#include "check.h"

// A compare-and-swap that fails has no `sc`.
int main(void) {
    _Alignas(16) long pair[2] = {1, 2};
    long loaded;
    __asm__ volatile("ll.d %0, %1, 0; st.d $zero, %1, 8; ld.d %0, %1, 8" : "=&r"(loaded) : "r"(pair) : "memory");
    CHECK(loaded == 0);
}
