/* A LoongArch program that tries one thing about a machine, chosen by its first argument. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int copy(FILE *from, FILE *to) {
    if (!from || !to)
        return 1;
    for (int c; (c = getc(from)) != EOF;)
        putc(c, to);
    return fflush(to);
}

int main(int count, char **words) {
#define IS(name) (count > 1 && !strcmp(words[1], name))
    _Alignas(16) long cell[2] = {0};
    if (IS("talk")) {
        for (int i = 2; i < count; i++)
            printf("[%s]", words[i]);
        fputs("said on stderr", stderr);
        return copy(stdin, stdout) || copy(fopen("输入 file", "r"), fopen("made", "w")) ? 1 : 7;
    } else if (IS("lsx")) {
        __asm__ volatile("vxor.v $vr0, $vr0, $vr0" ::: "f0");
#ifndef AUDITED
    } else if (IS("lasx")) {
        __asm__ volatile("xvxor.v $xr0, $xr0, $xr0" ::: "f0");
    } else if (IS("lamcas")) {
        __asm__ volatile("amcas.w $t0, $t1, %0" ::"r"(cell) : "t0", "t1", "memory");
#endif
    } else if (IS("pages")) {
        char *area = mmap(0, 8 * 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return mprotect(area + 4096, 4096, PROT_NONE) ? 3 : 0;
    } else if (IS("start")) {
        execv(words[2], words + 2);
        return 99;
    } else if (IS("start-bare")) {
        execve(words[2], words + 2, (char *[]){0});
        return 99;
    } else if (IS("hang")) {
        pause();
    } else {
        return 98;
    }
    return 0;
}
