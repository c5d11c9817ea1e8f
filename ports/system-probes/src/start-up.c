/* The loader, the start files, and what is linked into every program. */
#include "expect.h"
#include <fcntl.h>
#include <setjmp.h>
#include <sys/stat.h>
#include <unistd.h>

static int constructed;
static _Thread_local int local = 7;

__attribute__((constructor)) static void construct(void) { constructed++; }
static void leave(void) { _exit(constructed != 2); }

int main(int argc, char **argv)
{
    struct stat by_name, by_file;
    jmp_buf place;
    int file = open(argv[0], O_RDONLY);
    EXPECT(argc == 3 && constructed == 1 && local == 7);
    EXPECT(stat(argv[0], &by_name) == 0 && fstat(file, &by_file) == 0);
    EXPECT(S_ISREG(by_name.st_mode) && by_name.st_ino == by_file.st_ino && by_file.st_size == lseek(file, 0, SEEK_END));
    EXPECT(fstatat(AT_FDCWD, ".", &by_name, 0) == 0 && lstat(".", &by_file) == 0 && S_ISDIR(by_file.st_mode));
    if (!setjmp(place))
        longjmp(place, 1);
    constructed++;
    atexit(leave);
    return 1;
}
