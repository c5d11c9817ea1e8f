#include "check.h"

int main(void) {
    char *pages = map_pages(2);
    FAILS(mmap(0, PAGE, PROT_READ, MAP_SHARED, file_of_size(2 * PAGE), PAGE / 4), EINVAL);
    FAILS(mmap(pages + PAGE / 4, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0), EINVAL);
    FAILS(munmap(pages + PAGE / 4, PAGE), EINVAL);
    CHECK(munmap(pages, 1) == 0);
    CHECK(fault_at(pages + PAGE - 1) == SIGSEGV && fault_at(pages + PAGE) == 0);
}
