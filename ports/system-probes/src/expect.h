#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition)                                                                          \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            printf("%s:%d: `%s` does not hold (errno %d)\n", __FILE__, __LINE__, #condition, errno); \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)
