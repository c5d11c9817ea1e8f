// What the two probes share. Each is one translation unit, so this holds definitions.
// A probe prints one line for each fault, or "ok".

#include <stdio.h>

#include "py/mpstate.h"

// From the procedure call standard, and on purpose not from the code on trial.
enum { SAVED = 18 };
static const char *const names[SAVED] = {
    "fp", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8",
    "fs0", "fs1", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7",
};

struct registers {
    uintptr_t saved[SAVED], sp, r21;
};

struct registers probe_home, probe_before, probe_between, probe_after;

mp_state_ctx_t mp_state_ctx;

mp_state_thread_t *mp_thread_get_state(void) {
    mp_state_ctx.thread.stack_top = (char *)probe_before.sp;
    return &mp_state_ctx.thread;
}

// Both halves of each value differ from all others, so that a 32-bit move is a fault too.
static void choose_values(void) {
    for (uintptr_t i = 0; i < SAVED; i++) {
        probe_before.saved[i] = 0x1122334455667700 + i * 0x100000001;
        probe_between.saved[i] = ~probe_before.saved[i];
    }
    probe_between.r21 = 0x2121212121212121;
}

static int faults;

static void expect(bool holds, const char *fault, const char *name) {
    if (!holds) {
        printf("%s %s\n", fault, name);
        faults++;
    }
}

static int verdict(void) {
    if (faults == 0) {
        puts("ok");
    }
    return faults != 0;
}
