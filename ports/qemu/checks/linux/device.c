#include "check.h"

int main(void) {
    FAILS(mmap(0, PAGE, PROT_READ, MAP_SHARED, open("/dev/null", O_RDONLY), 0), ENODEV);
    char *zeros = mmap(0, PAGE, READ_WRITE, MAP_SHARED, open("/dev/zero", O_RDWR), 0);
    pid_t child = fork();
    if (child == 0) _exit(zeros[PAGE - 1] = 1);
    CHECK(WIFEXITED(status_of(child)) && zeros[PAGE - 1] == 1);
}
