#include "check.h"
#include <sys/stat.h>

// The child has no variables, and still has the parent's machine.
int main(int argc, char **argv) {
    char machine[64];
    snprintf(machine, sizeof machine, "%zu %lx", PAGE, getauxval(AT_HWCAP));
    if (argc > 1) return strcmp(argv[argc - 1], machine) != 0;

    FILE *script = fopen("child.script", "w");
    CHECK(script && fprintf(script, "#!%s an argument\n", argv[0]) > 0 && fclose(script) == 0);
    CHECK(chmod("child.script", 0700) == 0);
    const char *programs[] = {argv[0], "./child.script"};
    for (int i = 0; i < 2; i++) {
        pid_t child = fork();
        if (child == 0) _exit(execle(programs[i], "child", machine, NULL, (char *[]){NULL}));
        CHECK(status_of(child) == 0);
    }
}
