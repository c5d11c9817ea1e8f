/* kernel WORLD: the size of a signal set and the layout of a signal frame are those of that world. */
#include "expect.h"
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

static int is_old, context_is_right;
static long frame_offset;

/* Past the C library, which may widen the set. */
__attribute__((noipa)) static long raw(long number, long size)
{
    register long a7 __asm__("$a7") = number, a0 __asm__("$a0") = 0, a1 __asm__("$a1") = 0, a2 __asm__("$a2") = 0,
                     a3 __asm__("$a3") = size;
    __asm__ volatile("syscall 0" : "+r"(a0) : "r"(a7), "r"(a1), "r"(a2), "r"(a3)
                     : "$t0", "$t1", "$t2", "$t3", "$t4", "$t5", "$t6", "$t7", "$t8", "memory");
    return a0;
}

static void handle(int signal, siginfo_t *info, void *context)
{
    unsigned long *pc = (void *)((char *)context + (is_old ? 64 : 176)), *registers = pc + 1;
    unsigned long *mask = (void *)((char *)context + (is_old ? 5504 : 40));
    frame_offset = (char *)context - (char *)__builtin_dwarf_cfa();
    /* The signal arrives as a system call returns. */
    context_is_right = ((unsigned *)*pc)[-1] == 0x002b0000 && registers[2] == (unsigned long)__builtin_thread_pointer() &&
                       *mask == 1UL << (SIGUSR2 - 1);
}

int main(int argc, char **argv)
{
    struct utsname system;
    sigset_t blocked;
    is_old = strcmp(argv[1], "old") == 0;
    EXPECT(uname(&system) == 0);
    printf("Linux %s, pages of %ld KiB\n", system.release, sysconf(_SC_PAGESIZE) >> 10);
    EXPECT(raw(SYS_rt_sigprocmask, is_old ? 16 : 8) == 0);
    EXPECT(raw(SYS_rt_sigprocmask, is_old ? 8 : 16) == -EINVAL);

    sigemptyset(&blocked);
    sigaddset(&blocked, SIGUSR2);
    EXPECT(sigprocmask(SIG_SETMASK, &blocked, NULL) == 0);
    EXPECT(sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = handle, .sa_flags = SA_SIGINFO}, NULL) == 0);
    EXPECT(kill(getpid(), SIGUSR1) == 0);
    printf("the context lies %ld bytes into the signal frame\n", frame_offset);
    EXPECT(context_is_right);
    EXPECT(frame_offset == (is_old ? 160 : 128));
}
