// Every feature must run, except those that the arguments name, which must trap.
// CPUCFG must agree, and so must AT_HWCAP and /proc/cpuinfo where Linux has the feature there.
#include "linux/check.h"
#include <larchintrin.h>

static _Alignas(32) char memory[64];

// The assembler knows every instruction, whatever the profile.
#define PROBE(name, code) \
    static void name(void) { __asm__ volatile(code ::"r"(memory) : "$t0", "$t1", "$f0", "memory"); }
PROBE(lasx, "xvxor.v $xr0, $xr0, $xr0")
PROBE(frecipe, "frecipe.s $f0, $f0")
PROBE(lam_bh, "amswap.b $t0, $t1, %0")
PROBE(lamcas, "amcas.w $t0, $t1, %0")
PROBE(llacq, "llacq.w $t0, %0")
PROBE(screl, "screl.w $t0, %0")
PROBE(scq, "sc.q $t0, $t1, %0")

static const struct {
    const char *name;
    void (*probes[3])(void);
    int bit, hwcap;
    const char *cpuinfo;
} features[] = {
    {"lasx", {lasx}, 7, 5, " lasx"},
    {"frecipe", {frecipe}, 25},
    {"lam-bh", {lam_bh}, 27, 16, " lam_bh"},
    {"lamcas", {lamcas}, 28},
    {"llacq-screl", {llacq, screl}, 29},
    {"scq", {scq}, 30, 15, " scq"},
};

static int signal_from(void (*probe)(void)) {
    int signal = sigsetjmp(after_fault, 1);
    if (!signal) probe();
    return signal;
}

int main(int argc, char **argv) {
    char cpuinfo[4096] = "";
    CHECK(read(open("/proc/cpuinfo", O_RDONLY), cpuinfo, sizeof cpuinfo - 1) > 0);
    handle(SIGILL, leave_fault, 0);
    for (size_t i = 0; i < sizeof features / sizeof *features; i++) {
        int has = 1;
        for (int j = 1; j < argc; j++) has &= strcmp(argv[j], features[i].name) != 0;
        puts(features[i].name);
        for (int j = 0; features[i].probes[j]; j++) CHECK(signal_from(features[i].probes[j]) == (has ? 0 : SIGILL));
        CHECK((__cpucfg(2) >> features[i].bit & 1) == has);
        if (features[i].cpuinfo) {
            CHECK((getauxval(AT_HWCAP) >> features[i].hwcap & 1) == has);
            CHECK((strstr(cpuinfo, features[i].cpuinfo) != NULL) == has);
        }
    }
}
