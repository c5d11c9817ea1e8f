#include "check.h"

int main(void) {
    char *pages = map_pages(3);
    FAILS(mremap(pages + PAGE / 4, PAGE, PAGE, 0), EINVAL);
    pages[PAGE - 1] = 7;
    CHECK(mremap(pages, 3 * PAGE, 1, MREMAP_MAYMOVE) == pages);
    CHECK(fault_at(pages + PAGE - 1) == 0 && fault_at(pages + PAGE) == SIGSEGV);
    pages = mremap(pages, 1, 100 * PAGE + 1, MREMAP_MAYMOVE);
    CHECK((uintptr_t)pages % PAGE == 0 && pages[PAGE - 1] == 7 && fault_at(pages + 101 * PAGE - 1) == 0);
}
