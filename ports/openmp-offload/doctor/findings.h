/* What the probes share: the file that `loongsmith doctor` reads, and the GPUs that it found in KFD. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Each line is written at once, since the next call may never return from the driver. */
__attribute__((format(printf, 1, 2))) static inline void say(const char *format, ...) {
  const char *name = getenv("FINDINGS");
  FILE *file = name ? fopen(name, "a") : stdout;
  if (!file) {
    perror(name);
    exit(2);
  }
  va_list arguments;
  va_start(arguments, format);
  vfprintf(file, format, arguments);
  va_end(arguments);
  fputc('\n', file);
  if (name ? fclose(file) : fflush(file))
    exit(2);
}

static inline int gpus_in_kfd(void) {
  int count = 0;
  for (const char *at = getenv("GPUS"); at && (at = strstr(at, "gfx")); ++at)
    ++count;
  return count;
}
