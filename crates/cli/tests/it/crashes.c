/* Crashes in the way that its first argument names. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

static sigjmp_buf back;
static int *volatile nowhere;

static void survive(int number) { siglongjmp(back, 1); }

static void raise_again(int number) {
    signal(number, SIG_DFL);
    raise(number);
}

static void *store(void *unused) {
    *nowhere = 1;
    return 0;
}

int main(int argc, char **argv) {
#define IS(way) (!strcmp(argv[1], way))
    puts("hello");
    fflush(stdout);
    if (IS("survives")) {
        signal(SIGSEGV, survive);
        if (!sigsetjmp(back, 1)) store(0);
        signal(SIGABRT, SIG_IGN);
        return raise(SIGABRT);
    }
    if (IS("terminated")) raise(SIGTERM);
    if (IS("status-139")) return 139;
    if (IS("child")) {
        signal(SIGCHLD, SIG_IGN);
        if (fork()) return 0;
        setsid();
    }
    if (IS("thread")) {
        pthread_t thread;
        pthread_create(&thread, 0, store, 0);
        pthread_join(thread, 0);
    }
    if (IS("handler")) signal(SIGSEGV, raise_again);
    if (IS("no-core")) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){1, 1});
        prctl(PR_SET_DUMPABLE, 0);
    }
    if (IS("pipe")) __asm__(".word 0");
    if (IS("or-true")) abort();
    if (IS("negated")) __asm__("break 0");
    if (IS("substituted")) raise(SIGBUS);
    if (IS("make")) raise(SIGFPE);
    if (IS("python")) raise(SIGSYS);
    store(0);
}
