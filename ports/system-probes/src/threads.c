/* Threads, their smallest stack, cancellation in a blocking call, and a child process. */
#include "expect.h"
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t started;
static int count, cleaned, pipes[2];

static void *add(void *unused)
{
    for (int at = 0; at < 10000; at++) {
        pthread_mutex_lock(&lock);
        count++;
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

static void clean(void *unused) { cleaned++; }

static void *block(void *in_sigwait)
{
    char byte;
    int signal;
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    pthread_cleanup_push(clean, NULL);
    sem_post(&started);
    EXPECT(in_sigwait ? sigwait(&set, &signal) : read(pipes[0], &byte, 1));
    pthread_cleanup_pop(0);
    return NULL;
}

static void leave_child(void) { _exit(3); }

int main(void)
{
    pthread_t threads[4];
    pthread_attr_t small;
    void *result;
    int status;
    EXPECT(pthread_attr_init(&small) == 0 && pthread_attr_setstacksize(&small, PTHREAD_STACK_MIN) == 0);
    for (int at = 0; at < 4; at++)
        EXPECT(pthread_create(&threads[at], at ? NULL : &small, add, NULL) == 0);
    for (int at = 0; at < 4; at++)
        EXPECT(pthread_join(threads[at], NULL) == 0);
    EXPECT(count == 40000);

    EXPECT(pipe(pipes) == 0 && sem_init(&started, 0, 0) == 0);
    for (long in_sigwait = 0; in_sigwait < 2; in_sigwait++) {
        EXPECT(pthread_create(threads, NULL, block, (void *)in_sigwait) == 0 && sem_wait(&started) == 0);
        usleep(100000);
        EXPECT(pthread_cancel(threads[0]) == 0 && pthread_join(threads[0], &result) == 0);
        EXPECT(result == PTHREAD_CANCELED && cleaned == in_sigwait + 1);
    }

    EXPECT(pthread_atfork(NULL, NULL, leave_child) == 0);
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    EXPECT(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 3);
}
