#include "check.h"

static _Atomic int started, cleaned;

static void clean(int *) { cleaned = 1; }

static void *block(void *) {
    __attribute__((cleanup(clean))) int guard;
    started = 1;
    pause();
    return 0;
}

int main(void) {
    pthread_t thread;
    void *result;
    CHECK(pthread_create(&thread, 0, block, 0) == 0);
    while (!started) usleep(1000);
    usleep(100000);
    CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
    CHECK(result == PTHREAD_CANCELED && cleaned);
}
