/* supervisor REPORT GRACE PROGRAM [ARGUMENT]...
 *
 * Runs PROGRAM, and records in the file REPORT each process below it that dies of a fault. Only a tracer hears of a
 * death that the parent keeps to itself. No system call is traced, so the cost is a few stops for each process.
 *
 * After PROGRAM has ended, what it left running gets GRACE seconds to end or crash. The exit status is PROGRAM's, as
 * a shell shows it. Where tracing is refused, PROGRAM still runs and REPORT does not say TRACING.
 *
 * On LoongArch it uses no C library, so that one build runs on every CPU and in both worlds. */

#ifdef __loongarch__
enum {
    SYS_openat = 56, SYS_close = 57, SYS_pipe2 = 59, SYS_read = 63, SYS_write = 64, SYS_readlinkat = 78,
    SYS_exit_group = 94, SYS_nanosleep = 101, SYS_clock_gettime = 113, SYS_ptrace = 117, SYS_rt_sigprocmask = 135,
    SYS_prctl = 167, SYS_clone = 220, SYS_execve = 221, SYS_wait4 = 260,
};

long syscall(long number, ...);
__asm__(".text\n"
        "syscall:\n"
        "  move $a7, $a0\n  move $a0, $a1\n  move $a1, $a2\n  move $a2, $a3\n  move $a3, $a4\n  move $a4, $a5\n"
        "  syscall 0\n"
        "  jr $ra\n"
        ".globl _start\n"
        "_start:\n"
        "  ld.d $a0, $sp, 0\n"
        "  addi.d $a1, $sp, 8\n"
        "  b main\n");
#else
#include <sys/syscall.h>
long syscall(long number, ...);
#endif

/* A system call, whose result is negative if it failed. Arguments that are left out are zero. */
#define SYS(name, ...) SYS_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, e, ...) syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e))

enum { AT_FDCWD = -100, O_WRONLY = 1, O_CREAT = 0100, O_TRUNC = 01000, O_CLOEXEC = 02000000 };
enum { SIGILL = 4, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV = 11, SIGCHLD = 17, SIGSYS = 31 };
enum { SIG_BLOCK = 0, CLOCK_MONOTONIC = 1, PR_SET_PDEATHSIG = 1, WNOHANG = 1, WALL = 0x40000000 };
enum { PTRACE_CONT = 7, PTRACE_GETEVENTMSG = 0x4201, PTRACE_SEIZE = 0x4206, PTRACE_LISTEN = 0x4208 };
enum { PTRACE_EVENT_EXIT = 6, PTRACE_EVENT_STOP = 128, TRACE_FORK_VFORK_CLONE_EXIT = 0x4e };
enum { OWN_FAILURE = 125, NOT_STARTED = 127 };

/* REPORT is a list of records: a kind and a size of 64 bits each, and then the data. `report.rs` reads it. */
enum record { TRACING, STATUS, CRASH, COMMAND_LINE, EXECUTABLE };

static long report;
static char buffer[1 << 16];

static void record(enum record kind, const void *data, long size) {
    long header[] = {kind, size};
    if (SYS(write, report, header, sizeof header) != sizeof header || SYS(write, report, data, size) != size)
        SYS(exit_group, OWN_FAILURE);
}

static char *append(char *end, const char *text) {
    while ((*end = *text++)) end++;
    return end;
}

static const char *proc_path(long thread, const char *name) {
    static char path[64];
    char *end = append(path, "/proc/");
    long power = 1;
    while (power * 10 <= thread) power *= 10;
    for (; power; power /= 10) *end++ = '0' + thread / power % 10;
    append(append(end, "/"), name);
    return path;
}

/* Reads the start of one of the thread's files into `buffer`, and returns the size. */
static long read_proc(long thread, const char *name) {
    long file = SYS(openat, AT_FDCWD, proc_path(thread, name));
    long size = SYS(read, file, buffer, sizeof buffer - 1);
    SYS(close, file);
    if (size < 0) size = 0;
    buffer[size] = 0;
    return size;
}

static unsigned long parse(const char *text, int base) {
    unsigned long number = 0;
    for (; *text >= '0'; text++) number = number * base + (*text >= 'a' ? *text - 'a' + 10 : *text - '0');
    return number;
}

/* The number after `label` in `buffer`. */
static unsigned long field(const char *label, int base) {
    for (const char *text = buffer; *text; text++) {
        int same = 0;
        while (label[same] && text[same] == label[same]) same++;
        if (!label[same]) return parse(text + same, base);
    }
    return 0;
}

static int is_fault(int signal) {
    return (signal >= SIGILL && signal <= SIGFPE) || signal == SIGSEGV || signal == SIGSYS;
}

static int is_fatal(long thread, int signal) {
    read_proc(thread, "status");
    return !((field("\nSigCgt:\t", 16) | field("\nSigIgn:\t", 16)) >> (signal - 1) & 1);
}

static void record_crash(long thread, int signal) {
    read_proc(thread, "status");
    long crash[] = {field("\nTgid:\t", 10), signal};
    record(CRASH, crash, sizeof crash);
    record(COMMAND_LINE, buffer, read_proc(thread, "cmdline"));
    long size = SYS(readlinkat, AT_FDCWD, proc_path(thread, "exe"), buffer, sizeof buffer);
    if (size > 0) record(EXECUTABLE, buffer, size);
}

/* A crash is recorded when its signal arrives, since another thread may yet end the process with status 0. It is
 * recorded again as each thread exits, since the kernel shows a tracer no signal for some deaths, such as seccomp's. */
static void resume(long thread, int status) {
    int signal = status >> 8 & 0xff, event = status >> 16;
    if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
        /* Job control has stopped it, and it stays so until SIGCONT. */
        SYS(ptrace, PTRACE_LISTEN, thread);
        return;
    }
    if (event == PTRACE_EVENT_EXIT) {
        long exit_status = 0;
        SYS(ptrace, PTRACE_GETEVENTMSG, thread, 0, &exit_status);
        if (is_fault(exit_status & 0x7f)) record_crash(thread, exit_status & 0x7f);
    } else if (!event && is_fault(signal) && is_fatal(thread, signal)) {
        record_crash(thread, signal);
    }
    SYS(ptrace, PTRACE_CONT, thread, 0, event ? 0 : signal);
}

static int is_stopped(int status) {
    return (status & 0xff) == 0x7f;
}

static long milliseconds(void) {
    long now[2];
    SYS(clock_gettime, CLOCK_MONOTONIC, now);
    return now[0] * 1000 + now[1] / 1000000;
}

static long start(char **argv, char **environment) {
    int gate[2];
    if (SYS(pipe2, gate, O_CLOEXEC) < 0) SYS(exit_group, OWN_FAILURE);
    long child = SYS(clone, SIGCHLD);
    if (child < 0) SYS(exit_group, OWN_FAILURE);
    if (!child) {
        SYS(prctl, PR_SET_PDEATHSIG, SIGKILL);
        /* The pipe closes once the tracer is in place. */
        SYS(close, gate[1]);
        SYS(read, gate[0], buffer, 1);
        SYS(execve, argv[0], argv, environment);
        SYS(exit_group, NOT_STARTED);
    }
    /* A signal to the process group is meant for the program. The old world's signal sets have 16 bytes. */
    static const long all_signals[] = {-1, -1};
    if (SYS(rt_sigprocmask, SIG_BLOCK, all_signals, 0, 8) < 0) SYS(rt_sigprocmask, SIG_BLOCK, all_signals, 0, 16);
    if (SYS(ptrace, PTRACE_SEIZE, child, 0, TRACE_FORK_VFORK_CLONE_EXIT) == 0) record(TRACING, buffer, 0);
    SYS(close, gate[1]);
    return child;
}

int main(int argc, char **argv) {
    report = SYS(openat, AT_FDCWD, argv[1], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (report < 0) SYS(exit_group, OWN_FAILURE);
    long child = start(argv + 3, argv + argc + 1), thread;
    int status;
    while ((thread = SYS(wait4, -1, &status, WALL)) != child || is_stopped(status)) {
        if (thread < 0) SYS(exit_group, OWN_FAILURE);
        if (is_stopped(status)) resume(thread, status);
    }
    unsigned char shell_status = status & 0x7f ? 128 + (status & 0x7f) : status >> 8;
    record(STATUS, &shell_status, 1);

    long deadline = milliseconds() + parse(argv[2], 10) * 1000;
    while (milliseconds() < deadline && (thread = SYS(wait4, -1, &status, WALL | WNOHANG)) >= 0) {
        static const long pause[] = {0, 2000000};
        if (!thread) SYS(nanosleep, pause);
        else if (is_stopped(status)) resume(thread, status);
    }
    return SYS(exit_group, shell_status);
}
