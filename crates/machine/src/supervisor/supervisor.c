/* supervisor DIRECTORY GRACE PROGRAM [ARGUMENT]...
 *
 * Runs PROGRAM, and records in DIRECTORY/report each process below it that dies of a fault. Only a tracer hears of a
 * death that the parent keeps to itself. No system call is traced, so the cost is a few stops for each process.
 *
 * Of a LoongArch program it also takes a snapshot for a backtrace: the faulting thread's registers and stack, and in
 * DIRECTORY a copy of each ELF file that those point into, which may be gone or out of reach when the job has ended.
 *
 * After PROGRAM has ended, what it left running gets GRACE seconds to end or crash. The exit status is PROGRAM's, as
 * a shell shows it. Where tracing is refused, PROGRAM still runs and the report does not say TRACING.
 *
 * On LoongArch it uses no C library, so that one build runs on every CPU and in both worlds. */

#ifdef __loongarch__
enum {
    SYS_unlinkat = 35, SYS_openat = 56, SYS_close = 57, SYS_pipe2 = 59, SYS_read = 63, SYS_write = 64,
    SYS_pread64 = 67, SYS_sendfile = 71, SYS_readlinkat = 78, SYS_exit_group = 94, SYS_nanosleep = 101,
    SYS_clock_gettime = 113, SYS_ptrace = 117, SYS_kill = 129, SYS_rt_sigsuspend = 133, SYS_rt_sigprocmask = 135,
    SYS_prctl = 167, SYS_clone = 220, SYS_execve = 221, SYS_wait4 = 260, SYS_statx = 291,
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

enum { AT_FDCWD = -100, O_WRONLY = 1, O_CREAT = 0100, O_EXCL = 0200, O_TRUNC = 01000, O_CLOEXEC = 02000000 };
enum { STATX_BASIC_STATS = 0x7ff, EM_LOONGARCH = 258, NT_PRSTATUS = 1, PTRACE_GETREGSET = 0x4204 };
enum { SIGILL = 4, SIGTRAP, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV = 11, SIGCHLD = 17, SIGSTOP = 19 };
enum { SIGSYS = 31 };
enum { SIG_BLOCK = 0, CLOCK_MONOTONIC = 1, PR_SET_PDEATHSIG = 1, WNOHANG = 1, WALL = 0x40000000 };
enum { PTRACE_CONT = 7, PTRACE_GETEVENTMSG = 0x4201, PTRACE_SEIZE = 0x4206, PTRACE_LISTEN = 0x4208 };
enum { PTRACE_EVENT_EXIT = 6, PTRACE_EVENT_STOP = 128, TRACE_FORK_VFORK_CLONE_EXIT = 0x4e };
enum { OWN_FAILURE = 125, NOT_STARTED = 127 };

/* The report is a list of records: a kind and a size of 64 bits each, and then the data. `report.rs` reads it. */
enum record { TRACING, STATUS, CRASH, COMMAND_LINE, EXECUTABLE, REGISTERS, MEMORY, MAPPING };

typedef unsigned long word;

static long directory, report;
static char buffer[1 << 20];

static void put(const void *data, long size) {
    if (SYS(write, report, data, size) != size) SYS(exit_group, OWN_FAILURE);
}

static void record_parts(enum record kind, const void *head, long head_size, const void *rest, long rest_size) {
    long header[] = {kind, head_size + rest_size};
    put(header, sizeof header);
    put(head, head_size);
    put(rest, rest_size);
}

static void record(enum record kind, const void *data, long size) {
    record_parts(kind, data, size, data, 0);
}

static char *append(char *end, const char *text) {
    while ((*end = *text++)) end++;
    return end;
}

static char *append_number(char *end, word number) {
    if (number >= 10) end = append_number(end, number / 10);
    *end++ = '0' + number % 10;
    *end = 0;
    return end;
}

/* `rest` is no longer than `buffer`. */
static const char *proc_path(long thread, const char *name, const char *rest) {
    static char path[sizeof buffer + 64];
    append(append(append(append_number(append(path, "/proc/"), thread), "/"), name), rest);
    return path;
}

/* Reads the start of one of the thread's files into `buffer`, and returns the size. */
static long read_proc(long thread, const char *name) {
    long file = SYS(openat, AT_FDCWD, proc_path(thread, name, "")), size = 0, more;
    while ((more = SYS(read, file, buffer + size, sizeof buffer - 1 - size)) > 0) size += more;
    SYS(close, file);
    buffer[size] = 0;
    return size;
}

static word parse(const char *text, int base) {
    word number = 0;
    for (; *text >= '0'; text++) number = number * base + (*text >= 'a' ? *text - 'a' + 10 : *text - '0');
    return number;
}

/* The number after `label` in `buffer`. */
static word field(const char *label, int base) {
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
    long size = SYS(readlinkat, AT_FDCWD, proc_path(thread, "exe", ""), buffer, sizeof buffer);
    if (size > 0) record(EXECUTABLE, buffer, size);
}

enum { TP = 2, SP = 3, PC = 32, REGISTER_COUNT };
enum { MAX_STACK_BYTES = 256 << 10, MAX_FRAME_BYTES = 1 << 20, MAX_MAPPINGS = 1 << 14, MAX_STACKS = 3 };

/* What all snapshots together may still take. */
static long room_for_stacks = 64L << 20, room_for_files = 1L << 30;

/* The process whose snapshot is being taken. The paths are in `buffer`. */
static struct mapping {
    word start, end, offset;
    const char *path;
    int is_writable, is_recorded;
} mappings[MAX_MAPPINGS];
static long mapping_count, memory;

static char *next_column(char *text) {
    while (*text > ' ') text++;
    while (*text == ' ') text++;
    return text;
}

/* A program that has made itself undumpable refuses this, and then has no mappings. */
static void open_process(long thread) {
    memory = SYS(openat, AT_FDCWD, proc_path(thread, "mem", ""));
    char *text = buffer, *end = buffer + read_proc(thread, "maps");
    for (mapping_count = 0; memory >= 0 && text < end && mapping_count < MAX_MAPPINGS; *text++ = 0) {
        struct mapping *mapping = &mappings[mapping_count++];
        mapping->start = parse(text, 16);
        while (*text >= '0') text++;
        mapping->end = parse(text + 1, 16);
        mapping->is_writable = (text = next_column(text))[1] == 'w';
        mapping->offset = parse(text = next_column(text), 16);
        mapping->path = text = next_column(next_column(next_column(text)));
        mapping->is_recorded = 0;
        while (*text && *text != '\n') text++;
    }
}

/* The first mapping that ends above `address`. */
static struct mapping *mapping_from(word address) {
    long low = 0, high = mapping_count;
    while (low < high) {
        long middle = (low + high) / 2;
        if (mappings[middle].end > address) high = middle;
        else low = middle + 1;
    }
    return low < mapping_count ? &mappings[low] : 0;
}

/* The stack that `sp` belongs to. After an overflow it lies below that, in a guard page or in no mapping. */
static struct mapping *stack_of(word sp) {
    struct mapping *mapping = mapping_from(sp);
    if (mapping && !mapping->is_writable && *mapping->path != '/') mapping = mapping_from(mapping->end);
    return mapping && mapping->is_writable && mapping->start < sp + MAX_FRAME_BYTES ? mapping : 0;
}

/* Reads up to `size` bytes of the stack from `*sp`, which it moves to the first that exists. Returns the words read. */
static long read_stack(word *sp, word *words, word size) {
    struct mapping *stack = stack_of(*sp);
    if (!stack) return 0;
    *sp = *sp < stack->start ? stack->start : *sp & -8;
    return SYS(pread64, memory, words, stack->end - *sp < size ? stack->end - *sp : size, *sp) / 8;
}

/* Copies a LoongArch ELF file, unless an earlier snapshot has. Returns the number that names the copy, or 0. */
static word copy_file(long thread, const char *path) {
    enum { INODE = 4, SIZE = 5, SECONDS = 14, NANOSECONDS = 15, FILE_TYPE = 0170000, REGULAR = 0100000 };
    word status[32], name = 0;
    path = proc_path(thread, "root", path);
    if (SYS(statx, AT_FDCWD, path, 0, STATX_BASIC_STATS, status) < 0) return 0;
    /* Opening a device may have effects. */
    if ((status[3] >> 32 & FILE_TYPE) != REGULAR) return 0;
    unsigned short header[10];
    long file = SYS(openat, AT_FDCWD, path), left = status[SIZE], sent;
    if (SYS(pread64, file, header, sizeof header) == sizeof header && header[9] == EM_LOONGARCH) {
        name = ((status[INODE] * 1000003 + status[SIZE]) * 1000003 + status[SECONDS]) * 1000003 + status[NANOSECONDS];
        char text[24];
        append_number(text, name);
        long copy = SYS(openat, directory, text, O_WRONLY | O_CREAT | O_EXCL, 0600);
        if (copy >= 0) {
            while (left <= room_for_files && left > 0 && (sent = SYS(sendfile, copy, file, 0, left)) > 0) left -= sent;
            if (left) SYS(unlinkat, directory, text);
            else room_for_files -= status[SIZE];
            SYS(close, copy);
        }
    }
    SYS(close, file);
    return name;
}

static void record_files(long thread, const word *addresses, long count) {
    for (long index = 0; index < count; index++) {
        struct mapping *mapping = mapping_from(addresses[index]);
        if (!mapping || mapping->start > addresses[index] || *mapping->path != '/' || mapping->is_recorded) continue;
        mapping->is_recorded = 1;
        word head[] = {mapping->start, mapping->end, mapping->offset, copy_file(thread, mapping->path)};
        long size = 0;
        while (mapping->path[size]) size++;
        record_parts(MAPPING, head, sizeof head, mapping->path, size);
    }
}

static void record_snapshot(long thread, const word *registers) {
    static word words[MAX_STACK_BYTES / 8];
    if (memory < 0 || room_for_stacks <= 0) return;
    record(REGISTERS, registers, REGISTER_COUNT * 8);
    record_files(thread, registers, REGISTER_COUNT);
    for (word address = registers[PC] - 4, left = 2; left--; address += 4)
        if (SYS(pread64, memory, words, 4, address) == 4) record_parts(MEMORY, &address, 8, words, 4);

    word sp = registers[SP];
    for (int stacks = 0; sp && stacks < MAX_STACKS; stacks++) {
        long count = read_stack(&sp, words, sizeof words);
        record_parts(MEMORY, &sp, 8, words, count * 8);
        record_files(thread, words, count);
        room_for_stacks -= count * 8;
        /* A signal's handler may run on a stack of its own. The saved registers then lead to the interrupted one. */
        word interrupted = 0;
        for (long index = 0; index + SP < count && !interrupted; index++) {
            const word *saved = words + index;
            if (!saved[0] && saved[TP] == registers[TP] && saved[SP] - sp >= (word)count * 8 && stack_of(saved[SP]))
                interrupted = saved[SP];
        }
        sp = interrupted;
    }
}

/* The number of the system call that a stopped thread is in, or -1. */
static long read_system_call(long thread, word *sp, word *pc) {
    read_proc(thread, "syscall");
    for (char *text = next_column(buffer); *text > ' '; text = next_column(text)) {
        *sp = *pc;
        *pc = parse(text + sizeof "0x" - 1, 16);
    }
    return *buffer == '-' ? -1 : (long)parse(buffer, 10);
}

static void snapshot_native(long thread) {
#ifdef __loongarch__
    word registers[REGISTER_COUNT], vector[] = {(word)registers, PC * 8}, sp;
    if (SYS(ptrace, PTRACE_GETREGSET, thread, NT_PRSTATUS, vector) < 0) return;
    /* The register set has this in another place in each world. */
    registers[PC] = 0;
    read_system_call(thread, &sp, &registers[PC]);
    open_process(thread);
    record_snapshot(thread, registers);
    SYS(close, memory);
#else
    (void)thread;
#endif
}

/* QEMU's `CPULoongArchState` starts with the registers and the program counter. After the vector registers, at an offset
 * that depends on the version, come the words of `cpucfg`, the first of which names the core. */
static int read_cpu_state(word address, word *registers) {
    enum { VECTORS_END = 1288, LOONGSON_64_BIT = 0x14, LA64_WITH_PAGING = 6 };
    unsigned later[64];
    if (address % 16 || SYS(pread64, memory, later, sizeof later, address + VECTORS_END) != sizeof later) return 0;
    if (SYS(pread64, memory, registers, REGISTER_COUNT * 8, address) < 0 || registers[0]) return 0;
    for (int index = 0; index < 63; index++)
        if (later[index] >> 16 == LOONGSON_64_BIT && (later[index + 1] & 7) == LA64_WITH_PAGING)
            return stack_of(registers[SP]) != 0;
    return 0;
}

/* QEMU ends itself from the thread whose guest faulted: with all signals blocked it calls `kill`, and then `sigsuspend`.
 * The outermost frames of that thread's stack hold the address of its CPU's state, while inner ones may have left-over
 * addresses of other threads'. The guest's addresses are the host's. */
static void snapshot_emulated(long thread, int signal) {
    read_proc(thread, "status");
    word blocked = field("\nSigBlk:\t", 16) << 1 | 1UL << signal | 1 << SIGKILL | 1 << SIGSTOP | 1, sp = 0, pc = 0;
    long call = read_system_call(thread, &sp, &pc);
    if ((unsigned)~blocked || (call != SYS_kill && call != SYS_rt_sigsuspend && call != -1)) return;
    word words[1024], registers[REGISTER_COUNT];
    open_process(thread);
    long count = read_stack(&sp, words, sizeof words);
    while (count > 0 && !read_cpu_state(words[count - 1], registers)) count--;
    if (count > 0) record_snapshot(thread, registers);
    SYS(close, memory);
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
        if (is_fault(exit_status & 0x7f)) {
            record_crash(thread, exit_status & 0x7f);
            snapshot_emulated(thread, exit_status & 0x7f);
        }
    } else if (!event && is_fault(signal) && is_fatal(thread, signal)) {
        record_crash(thread, signal);
        snapshot_native(thread);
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
    directory = SYS(openat, AT_FDCWD, argv[1], O_CLOEXEC);
    report = SYS(openat, directory, "report", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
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
