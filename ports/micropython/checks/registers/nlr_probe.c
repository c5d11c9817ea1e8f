// Pushes an NLR buffer, overwrites every callee-saved register, jumps, and looks at what came back.

#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "probe.h"

unsigned probe_jump(nlr_buf_t *buffer, unsigned (*push)(nlr_buf_t *), void (*jump)(void *));

void nlr_jump_fail(void *value) {
    puts("no buffer was pushed");
    exit(1);
}

// Without its return address the jump never lands: it crashes or goes round in circles.
static void never_landed(int number) {
    static const char message[] = "lost ra\n";
    _exit(write(STDOUT_FILENO, message, sizeof message - 1) < 0 ? 2 : 1);
}

static void catch_stray_jumps(void) {
    static char stack[1 << 16];
    sigaltstack(&(stack_t) {.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    const int signals[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGVTALRM};
    for (size_t i = 0; i < MP_ARRAY_SIZE(signals); i++) {
        sigaction(signals[i], &(struct sigaction) {.sa_handler = never_landed, .sa_flags = SA_ONSTACK}, NULL);
    }
    setitimer(ITIMER_VIRTUAL, &(struct itimerval) {.it_value.tv_sec = 1}, NULL);
}

int main(void) {
    struct {
        nlr_buf_t buffer;
        uintptr_t beyond;
    } frame = {0};

    choose_values();
    catch_stray_jumps();
    unsigned returned = probe_jump(&frame.buffer, nlr_push, nlr_jump);

    for (int i = 0; i < SAVED; i++) {
        expect(probe_after.saved[i] == probe_before.saved[i], "lost", names[i]);
    }
    expect(probe_after.sp == probe_before.sp, "lost", "sp");
    expect(probe_after.r21 == probe_between.r21, "rolled back", "r21");
    expect(returned == 1, "wrong", "result of nlr_push");
    expect(frame.buffer.ret_val == &probe_between, "wrong", "ret_val");
    expect(mp_state_ctx.thread.nlr_top == NULL, "did not pop", "the buffer");
    expect(frame.beyond == 0, "wrote past", "the buffer");
    return verdict();
}
