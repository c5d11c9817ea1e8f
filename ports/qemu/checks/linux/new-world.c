#include "check.h"

int main(void) {
    uint64_t set[2] = {0}, limit[2];
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, set, 0, 8) == 0);
    FAILS(syscall(SYS_rt_sigprocmask, SIG_BLOCK, set, 0, 16), EINVAL);
    FAILS(syscall(SYS_signalfd4, -1, set, 16, 0), EINVAL);
    FAILS(syscall(SYS_rt_sigaction, 65, 0, 0, 8), EINVAL);
    FAILS(syscall(163 /* getrlimit */, 0, limit), ENOSYS);
    FAILS(sigaltstack(&(stack_t){.ss_sp = map_pages(1), .ss_size = 2048}, 0), ENOMEM);
}
