#include "check.h"

int main(void) {
    char *pages = map_pages(3);
    FAILS(mprotect(pages + PAGE / 4, 1, PROT_NONE), EINVAL);
    CHECK(mprotect(pages + PAGE, 1, PROT_NONE) == 0);
    CHECK(fault_at(pages + PAGE - 1) == 0);
    CHECK(fault_at(pages + 2 * PAGE - 1) == SIGSEGV);
    CHECK(fault_at(pages + 2 * PAGE) == 0);
}
