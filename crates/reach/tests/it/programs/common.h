/* Each `#ifdef` of the files here is one program. It is run with no argument, with one and with two. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define APART __attribute__((noipa))
#define CONSTRUCTOR __attribute__((constructor))
#define MAIN int main(int argc, char **argv)

#define LSX (1ul << 4)
#define LASX (1ul << 5)
#define HWCAP getauxval(AT_HWCAP)
#define CPUCFG(word) ({ unsigned long bits; __asm__ volatile("cpucfg %0, %1" : "=r"(bits) : "r"((long)(word))); bits; })

#define USE_LASX __asm__ volatile("xvadd.w $xr0, $xr0, $xr0" ::: "$f0")
#define USE_FRECIPE __asm__ volatile("frecipe.s $f0, $f0" ::: "$f0")
#define USE_LAMCAS do { int word = 0, old = 0; __asm__ volatile("amcas.w %0, $zero, %1" : "+&r"(old) : "r"(&word) : "memory"); } while (0)
#define USE_LAM_BH do { char byte = 0; __asm__ volatile("amadd.b $zero, $zero, %0" :: "r"(&byte) : "memory"); } while (0)

#define WIDE APART static void wide(void) { USE_LASX; }
#define PLAIN APART static void plain(void) { __asm__ volatile(""); }
#define BOTH WIDE PLAIN

typedef void (*kernel)(void);
struct resolver_argument { unsigned long size, hwcap; };
