#include "check.h"
#include <sys/time.h>

static int ends[2];

static void feed(int, siginfo_t *, void *) { CHECK(write(ends[1], "x", 1) == 1); }
static void ignore(int, siginfo_t *, void *) {}

int main(void) {
    struct itimerval ticks = {{0, 20000}, {0, 20000}};
    char byte;
    CHECK(pipe(ends) == 0);
    handle(SIGALRM, ignore, 0);
    setitimer(ITIMER_REAL, &ticks, 0);
    FAILS(read(ends[0], &byte, 1), EINTR);
    handle(SIGALRM, feed, SA_RESTART);
    CHECK(read(ends[0], &byte, 1) == 1);
}
