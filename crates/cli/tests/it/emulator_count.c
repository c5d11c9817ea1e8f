/* Calls the loops of emulator_count.rs from threads, a shared library, a forked child and a new program. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

void in_threads(long), in_library(long), in_children(long), before_fault(long);

static void *work(void *unused) {
    in_threads(1000000);
    return unused;
}

int main(int argc, char **argv) {
    if (argc > 1) {
        in_children(10);
        before_fault(7);
    }
    pthread_t threads[4];
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 4; i++)
            pthread_create(&threads[i], 0, work, 0);
        for (int i = 0; i < 4; i++)
            pthread_join(threads[i], 0);
    }
    in_library(500);
    if (fork() == 0) {
        in_children(100);
        execle(argv[0], argv[0], "again", NULL, (char *[]){NULL});
    }
    wait(0);
    return 5;
}
