#include "check.h"

int main(void) {
    for (size_t size = 0; size <= 100; size += 100) {
        int file = file_of_size(size);
        char *mapped = mmap(0, 2 * PAGE, READ_WRITE, MAP_SHARED, file, 0), byte;
        CHECK(ftruncate(file, 2 * PAGE) == 0);
        mapped[PAGE - 1] = 'a';
        mapped[PAGE] = 'b';
        CHECK(pread(file, &byte, 1, PAGE - 1) == 1 && byte == 'a');
        CHECK(pread(file, &byte, 1, PAGE) == 1 && byte == 'b');
    }
}
