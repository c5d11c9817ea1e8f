#include "check.h"

int main(void) {
    char *pages = map_pages(3);
    FAILS(mmap(pages, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0), EEXIST);
    CHECK(munmap(pages + PAGE, PAGE) == 0);
    CHECK(mmap(pages + PAGE, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == pages + PAGE);
}
