#include "check.h"

int main(void) {
    int kinds[] = {MAP_SHARED, MAP_PRIVATE, MAP_SHARED | MAP_FIXED, MAP_PRIVATE | MAP_FIXED};
    for (int i = 0; i < 4; i++) {
        char *file = mmap(map_pages(2), 2 * PAGE, READ_WRITE, kinds[i], file_of_size(100), 0);
        CHECK(fault_at(file + PAGE - 1) == 0 && file[PAGE - 1] == 0);
        CHECK(fault_at(file + PAGE) == SIGBUS && fault_at(file + 2 * PAGE - 1) == SIGBUS);
    }
}
