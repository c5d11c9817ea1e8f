#include "check.h"

int main(void) {
    char *pages = memset(map_pages(2), 1, 2 * PAGE);
    FAILS(madvise(pages + PAGE / 4, PAGE, MADV_DONTNEED), EINVAL);
    CHECK(madvise(pages, 1, MADV_DONTNEED) == 0);
    CHECK(pages[PAGE - 1] == 0 && pages[PAGE] == 1);
}
