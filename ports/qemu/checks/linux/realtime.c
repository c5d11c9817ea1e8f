#include "check.h"

static volatile int seen;

static void note(int, siginfo_t *info, void *) { seen = seen * 10 + info->si_value.sival_int; }

int main(void) {
    int signals[] = {SIGRTMIN, SIGRTMAX - 2, SIGRTMAX};
    for (int i = 0; i < 3; i++) {
        sigset_t set;
        sigemptyset(&set);
        sigaddset(&set, signals[i]);
        handle(signals[i], note, 0);
        seen = 0;
        sigprocmask(SIG_BLOCK, &set, 0);
        for (int value = 1; value <= 3; value++) CHECK(sigqueue(getpid(), signals[i], (union sigval){value}) == 0);
        CHECK(seen == 0);
        sigprocmask(SIG_UNBLOCK, &set, 0);
        CHECK(seen == 123);
    }
}
