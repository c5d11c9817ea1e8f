#include "check.h"

#include <sys/xattr.h>

// A file system may lack extended attributes, but the system calls exist. Python's `shutil.copy2` relies on that.
int main(void) {
    FAILS(listxattr("/nowhere", 0, 0), ENOENT);
    FAILS(getxattr("/nowhere", "user.a", 0, 0), ENOENT);
    FAILS(fsetxattr(-1, "user.a", "b", 1, 0), EBADF);
}
