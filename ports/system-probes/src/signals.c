/* Each system call that carries a signal set, with a set that must take effect. */
#include "expect.h"
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>
#include <unistd.h>

static volatile sig_atomic_t handled, was_masked;

static void handle(int signal)
{
    sigset_t now;
    sigprocmask(SIG_BLOCK, NULL, &now);
    was_masked = sigismember(&now, SIGUSR2);
    handled++;
}

/* The call must let a pending signal through, and block it again. */
#define UNBLOCKS(call)                                               \
    do {                                                             \
        handled = 0;                                                 \
        EXPECT(raise(SIGUSR1) == 0 && handled == 0);                 \
        EXPECT(call == -1 && errno == EINTR && handled == 1);        \
    } while (0)

int main(void)
{
    struct sigaction action = {.sa_handler = handle}, read_back;
    struct timespec patience = {.tv_sec = 20};
    struct signalfd_siginfo read_info;
    struct epoll_event event;
    siginfo_t info;
    sigset_t one, none, found;
    sigemptyset(&none);
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    sigaddset(&action.sa_mask, SIGUSR2);

    EXPECT(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR1, NULL, &read_back) == 0);
    EXPECT(read_back.sa_handler == handle && sigismember(&read_back.sa_mask, SIGUSR2));
    EXPECT(raise(SIGUSR1) == 0 && handled == 1 && was_masked);
    EXPECT(sigprocmask(SIG_SETMASK, &one, NULL) == 0 && sigprocmask(SIG_BLOCK, NULL, &found) == 0);
    EXPECT(sigismember(&found, SIGUSR1) && !sigismember(&found, SIGUSR2));

    EXPECT(sigpending(&found) == 0 && !sigismember(&found, SIGUSR1));
    EXPECT(raise(SIGUSR1) == 0 && sigpending(&found) == 0 && sigismember(&found, SIGUSR1));
    EXPECT(sigtimedwait(&one, &info, &patience) == SIGUSR1 && info.si_signo == SIGUSR1);

    int file = signalfd(-1, &one, SFD_NONBLOCK), poller = epoll_create1(0);
    EXPECT(file >= 0 && poller >= 0 && raise(SIGUSR1) == 0);
    EXPECT(read(file, &read_info, sizeof read_info) == sizeof read_info && read_info.ssi_signo == SIGUSR1);

    UNBLOCKS(sigsuspend(&none));
    UNBLOCKS(ppoll(NULL, 0, &patience, &none));
    UNBLOCKS(pselect(0, NULL, NULL, NULL, &patience, &none));
    UNBLOCKS(epoll_pwait(poller, &event, 1, 20000, &none));
}
