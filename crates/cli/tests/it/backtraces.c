/* Crashes below `outer`, in the way that its first argument names. A comment marks each line that a test looks for. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa)) void
#define IS(name) (!strcmp(way, name))

static const char *way;
static int *volatile nowhere = (int *)0x18;
static volatile int after;

static inline __attribute__((always_inline)) void poke(void) {
    *nowhere = 1; /* poke */
}

FUNCTION store(void) {
    poke(); /* store */
}

FUNCTION recurse(void) {
    volatile char room[1000];
    room[0] = 1;
    recurse();
    after = room[0];
}

FUNCTION raise_again(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void *spin(void *unused) {
    for (;;) after++;
}

static void *wait_for_signal(void *unused) {
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGUSR1);
    for (;;) sigsuspend(&all);
}

void bare(void);
__asm__(".text\n.type bare, @function\nbare: st.w $zero, $zero, 0\n ret\n.size bare, . - bare");

FUNCTION outer(void) {
    if (IS("abort")) abort();
    if (IS("trap")) __asm__("break 0");
    if (IS("divide")) __asm__("break 7");
    if (IS("bound")) __asm__("asrtgt.d $zero, $zero");
    if (IS("bus")) after = *(volatile int *)mmap(0, 1 << 16, PROT_READ, MAP_SHARED, fileno(tmpfile()), 0);
    if (IS("lasx-handler")) __asm__(".word 0x740b0400");
    if (IS("null-call")) ((void (*)(void))nowhere)();
    if (IS("overflow")) recurse();
    if (IS("no-table")) bare();
    if (IS("generated")) {
        unsigned *code = mmap(0, 1 << 16, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        code[0] = 0x740b0400;
        __builtin___clear_cache(code, code + 1);
        ((void (*)(void))code)();
    }
    if (IS("library") || IS("deleted")) {
        void (*entry)(void) = dlsym(dlopen("./libplugin.so", RTLD_NOW), "entry");
        if (IS("deleted")) unlink("libplugin.so");
        entry();
    }
    store(); /* outer */
    after++;
}

static void *worker(void *unused) {
    outer();
    return 0;
}

int main(int argc, char **argv) {
    static char stack[1 << 16];
    pthread_t thread;
    way = argv[1];
    if (IS("undumpable")) prctl(PR_SET_DUMPABLE, 0);
    if (IS("handler") || IS("lasx-handler")) {
        struct sigaction action = {.sa_handler = raise_again, .sa_flags = SA_ONSTACK | SA_NODEFER};
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, 0);
        sigaction(SIGSEGV, &action, 0);
        sigaction(SIGILL, &action, 0);
    }
    if (IS("thread") || IS("beside-threads")) {
        pthread_create(&thread, 0, spin, 0);
        pthread_create(&thread, 0, wait_for_signal, 0);
        usleep(50000);
    }
    if (IS("thread")) {
        pthread_create(&thread, 0, worker, 0);
        pthread_join(thread, 0);
    }
    outer();
    return 0;
}
