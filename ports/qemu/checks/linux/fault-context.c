#include "check.h"

static void *address;

static void skip(int, siginfo_t *info, void *context) {
    mcontext_t *registers = &((ucontext_t *)context)->uc_mcontext;
    CHECK(info->si_code == SEGV_MAPERR);
    address = info->si_addr;
    registers->__gregs[12] = 42;
    registers->__pc += 4;
}

int main(void) {
    register long loaded __asm__("$r12");
    handle(SIGSEGV, skip, 0);
    __asm__ volatile("ld.d %0, $zero, 8" : "=r"(loaded)::"memory");
    CHECK(loaded == 42 && address == (void *)8);
}
