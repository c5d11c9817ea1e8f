// The vendor's Linux 4.19, as its source describes it. glibc's signal functions do not work there, so the calls are raw.
#include "linux/check.h"
#include <sys/utsname.h>

enum { SET_SIZE = 16, PC = 64, REGISTERS = 72, MASK = 5504 };

static uint64_t mask_in_frame[2];

static void skip(int, siginfo_t *info, char *context) {
    CHECK(info->si_addr == (void *)8);
    memcpy(mask_in_frame, context + MASK, SET_SIZE);
    *(uint64_t *)(context + PC) += 4;
    ((uint64_t *)(context + REGISTERS))[12] = 42;
}

int main(void) {
    struct utsname system;
    uint64_t set[2] = {1 << (SIGUSR1 - 1), 1ul << 62}, limit[2];
    CHECK(uname(&system) == 0 && strncmp(system.release, "4.19.", 5) == 0);
    CHECK(syscall(163 /* getrlimit */, 0, limit) == 0);
    FAILS(syscall(SYS_close_range, 100, 100, 0), ENOSYS);

    FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, set, 0, 8), EINVAL);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, set, 0, SET_SIZE) == 0);
    CHECK(syscall(SYS_rt_sigaction, 128, 0, 0, SET_SIZE) == 0);
    FAILS(syscall(SYS_rt_sigaction, 129, 0, 0, SET_SIZE), EINVAL);
    CHECK(kill(getpid(), 127) == 0 && syscall(SYS_rt_sigtimedwait, (uint64_t[]){0, set[1]}, 0, 0, SET_SIZE) == 127);

    uint64_t action[4] = {(uintptr_t)skip, SA_SIGINFO};
    CHECK(syscall(SYS_rt_sigaction, SIGSEGV, action, 0, SET_SIZE) == 0);
    register long loaded __asm__("$r12");
    __asm__ volatile("ld.d %0, $zero, 8" : "=r"(loaded)::"memory");
    CHECK(loaded == 42 && memcmp(mask_in_frame, set, SET_SIZE) == 0);
}
