#include "check.h"

static void *overflow(void *) {
    stack_t stack = {.ss_sp = map_pages(16), .ss_size = 16 * PAGE};
    CHECK(sigaltstack(&stack, 0) == 0);
    if (sigsetjmp(after_fault, 1)) return stack.ss_sp;
    for (;;) *(volatile char *)__builtin_alloca(512) = 0;
}

int main(void) {
    pthread_t thread;
    void *result;
    handle(SIGSEGV, leave_fault, SA_ONSTACK);
    CHECK(pthread_create(&thread, 0, overflow, 0) == 0 && pthread_join(thread, &result) == 0 && result);
}
