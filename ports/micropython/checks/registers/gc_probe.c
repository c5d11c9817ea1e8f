// Stands in for the collector, and looks for each callee-saved register among the roots it is given.

#include "probe.h"
#include "py/gc.h"
#include "shared/runtime/gchelper.h"

void probe_call(void *argument, void (*function)(void));

// The helper itself. It is absent from the C version, unless expose_c_helper.c adds it.
__attribute__((weak)) void gc_helper_get_regs_and_sp(void);

static bool seen[SAVED];

void gc_collect_root(void **roots, size_t count) {
    for (size_t at = 0; at < count; at++) {
        for (int i = 0; i < SAVED; i++) {
            seen[i] |= (uintptr_t)roots[at] == probe_before.saved[i];
        }
    }
}

static void expect_all_seen(const char *fault) {
    for (int i = 0; i < SAVED; i++) {
        expect(seen[i], fault, names[i]);
        seen[i] = false;
    }
}

int main(void) {
    choose_values();

    // The helper's caller spills a register or two for its own use, which would hide that the
    // helper left them out. So the helper is first called alone.
    if (gc_helper_get_regs_and_sp) {
        static struct {
            gc_helper_regs_t regs;
            uintptr_t beyond;
        } frame;
        probe_call(frame.regs, gc_helper_get_regs_and_sp);
        gc_collect_root((void **)frame.regs, MP_ARRAY_SIZE(frame.regs));
        expect_all_seen("lost");
        expect(frame.beyond == 0, "wrote past", "the array");
    }

    probe_call(NULL, gc_helper_collect_regs_and_stack);
    expect_all_seen("the collector never saw");
    return verdict();
}
