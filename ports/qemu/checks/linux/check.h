// Each program here passes on a real LoongArch kernel, whatever its page size, and so must on the emulator.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (printf("%s:%d: %s (errno %d)\n", __FILE__, __LINE__, #condition, errno), exit(1)))
#define FAILS(call, error) CHECK((long)(call) == -1 && errno == (error))
#define PAGE ((size_t)getpagesize())
#define READ_WRITE (PROT_READ | PROT_WRITE)

static inline char *map_pages(size_t count) {
    char *pages = mmap(0, count * PAGE, READ_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED && (uintptr_t)pages % PAGE == 0);
    return pages;
}

static inline int file_of_size(size_t size) {
    int file = memfd_create("file", 0);
    CHECK(file >= 0 && ftruncate(file, size) == 0);
    return file;
}

static inline void handle(int signal, void (*handler)(int, siginfo_t *, void *), int flags) {
    CHECK(sigaction(signal, &(struct sigaction){.sa_sigaction = handler, .sa_flags = SA_SIGINFO | flags}, 0) == 0);
}

static sigjmp_buf after_fault;

static inline void leave_fault(int signal, siginfo_t *, void *) { siglongjmp(after_fault, signal); }

// The signal that reading `address` raises, or 0.
static inline int fault_at(const volatile char *address) {
    handle(SIGSEGV, leave_fault, 0);
    handle(SIGBUS, leave_fault, 0);
    int signal = sigsetjmp(after_fault, 1);
    if (!signal) (void)*address;
    return signal;
}

static inline int status_of(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return status;
}
