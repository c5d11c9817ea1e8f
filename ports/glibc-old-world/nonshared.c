/* What glibc 2.28 links into each program, and later releases have in libc.so. Each part is compiled by itself. */

#include <sys/types.h>

/* The version of `struct stat` and of `mknod`, as in every port on the kernel's generic interface. */
#define VERSION 0

#define WITH_64(name) extern __typeof(name) name##64 __attribute__((alias(#name)))

#if defined PART_START
typedef void constructor(int, char **, char **);
extern constructor *__init_array_start[], *__init_array_end[];

/* Until libpthread is loaded, glibc 2.28's locks do nothing and the C++ runtime assumes one thread. This loads it. */
__asm__(".globl pthread_key_create");

void __libc_csu_init(int argc, char **argv, char **envp)
{
    for (constructor **next = __init_array_start; next != __init_array_end; next++)
        (*next)(argc, argv, envp);
}
#elif defined PART_stat
int __xstat(int, const char *, void *);
int stat(const char *path, void *result) { return __xstat(VERSION, path, result); }
WITH_64(stat);
#elif defined PART_fstat
int __fxstat(int, int, void *);
int fstat(int file, void *result) { return __fxstat(VERSION, file, result); }
WITH_64(fstat);
#elif defined PART_lstat
int __lxstat(int, const char *, void *);
int lstat(const char *path, void *result) { return __lxstat(VERSION, path, result); }
WITH_64(lstat);
#elif defined PART_fstatat
int __fxstatat(int, int, const char *, void *, int);
int fstatat(int dir, const char *path, void *result, int flags) { return __fxstatat(VERSION, dir, path, result, flags); }
WITH_64(fstatat);
#elif defined PART_mknod
int __xmknod(int, const char *, mode_t, dev_t *);
int mknod(const char *path, mode_t mode, dev_t device) { return __xmknod(VERSION, path, mode, &device); }
#elif defined PART_mknodat
int __xmknodat(int, int, const char *, mode_t, dev_t *);
int mknodat(int dir, const char *path, mode_t mode, dev_t device) { return __xmknodat(VERSION, dir, path, mode, &device); }
#endif
