#include "check.h"
#include <unwind.h>

static int reached_main;
int main(void);

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *) {
    reached_main |= _Unwind_GetRegionStart(frame) == (uintptr_t)main;
    return _URC_NO_REASON;
}

static void trace(int, siginfo_t *, void *) { _Unwind_Backtrace(visit, 0); }

int main(void) {
    handle(SIGUSR1, trace, 0);
    CHECK(raise(SIGUSR1) == 0 && reached_main);
}
