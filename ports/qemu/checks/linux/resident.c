#include "check.h"

int main(void) {
    char *pages = map_pages(3);
    unsigned char resident[64] = {[3] = 9};
    pages[2 * PAGE - 1] = 1;
    FAILS(mincore(pages + PAGE / 4, PAGE, resident), EINVAL);
    CHECK(mincore(pages, 3 * PAGE, resident) == 0);
    CHECK(memcmp(resident, "\0\1\0\11", 4) == 0);
    FAILS(msync(pages + PAGE / 4, PAGE, MS_SYNC), EINVAL);
}
