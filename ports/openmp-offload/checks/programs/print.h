#include <stddef.h>
#include <stdio.h>

/* A line that changes with any byte of the array. */
#define PRINT(array) print(#array, array, sizeof array)

static inline void print(const char *name, const void *bytes, size_t count) {
  unsigned long hash = 0xcbf29ce484222325;
  for (size_t i = 0; i < count; i++)
    hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3;
  printf("%s: %016lx\n", name, hash);
}
