/* Programs whose checks are right. */
#include "common.h"

#ifdef inline_check
MAIN { if (HWCAP & LASX) USE_LASX; }
#endif

#ifdef checked_call
BOTH
MAIN { if (HWCAP & LASX) wide(); else plain(); }
#endif

#ifdef cpucfg_check
WIDE
MAIN { if (CPUCFG(2) >> 7 & 1) wide(); }
#endif

#ifdef both_bits
WIDE
MAIN { if ((HWCAP & (LSX | LASX)) == (LSX | LASX)) wide(); }
#endif

#ifdef early_return
APART static void work(void) { if (!(HWCAP & LASX)) return; USE_LASX; }
MAIN { work(); }
#endif

#ifdef exits_without
WIDE
APART static void require(void) { if (!(HWCAP & LASX)) { puts("no LASX"); exit(0); } }
MAIN { require(); wide(); }
#endif

#ifdef helper_result
WIDE
APART static int has_lasx(void) { return (HWCAP & LASX) != 0; }
MAIN { if (has_lasx()) wide(); }
#endif

#ifdef helper_with_mask
WIDE
APART static int has(unsigned long mask) { return (HWCAP & mask) == mask; }
MAIN { if (has(LSX)) puts("LSX"); if (has(LASX)) wide(); }
#endif

#ifdef negated_helper
BOTH
APART static _Bool lacks(void) { return !(HWCAP & LASX); }
MAIN { if (lacks()) plain(); else wide(); }
#endif

#ifdef flag_from_constructor
WIDE
static int has_lasx;
CONSTRUCTOR static void init(void) { has_lasx = (HWCAP & LASX) != 0; }
MAIN { if (has_lasx) wide(); }
#endif

#ifdef flag_set_under_check
WIDE
static char has_lasx;
APART static void enable(void) { has_lasx = 1; }
MAIN { if (HWCAP & LASX) enable(); if (has_lasx) wide(); }
#endif

#ifdef lazy_flag
WIDE
APART static int has_lasx(void) { static int known = -1; if (known < 0) known = !!(HWCAP & LASX); return known; }
MAIN { if (has_lasx()) wide(); }
#endif

#ifdef cached_hwcap
WIDE
APART static unsigned long caps(void) { static unsigned long all; if (!all) all = HWCAP; return all; }
MAIN { if (caps() & LASX) wide(); }
#endif

#ifdef translated_flags
WIDE
static unsigned flags, mask = ~0u;
APART static void init(void) { unsigned long all = HWCAP; if (all & LSX) flags |= 1; if (all & LASX) flags |= 2; }
MAIN { init(); if (argc > 2) mask = atoi(argv[2]); if (flags & mask & 2) wide(); }
#endif

#ifdef flag_as_argument
BOTH
APART static void work(int fast) { if (fast) wide(); else plain(); }
APART static void outer(int n, int fast) { while (n--) work(fast); }
MAIN { outer(argc, HWCAP & LASX); }
#endif

#ifdef flags_on_stack
WIDE
struct cpu { int lsx, lasx; };
APART static void detect(struct cpu *cpu) { unsigned long all = HWCAP; cpu->lsx = all & LSX; cpu->lasx = all & LASX; }
MAIN { struct cpu cpu; detect(&cpu); if (cpu.lasx) wide(); }
#endif

#ifdef flags_in_global_struct
WIDE
static struct cpu { char lsx, lasx; } cpu;
APART static void detect(struct cpu *out) { out->lsx = !!(HWCAP & LSX); out->lasx = !!(HWCAP & LASX); }
MAIN { detect(&cpu); if (cpu.lasx) wide(); }
#endif

#ifdef pointer_set_under_check
BOTH
static kernel chosen = plain;
CONSTRUCTOR static void init(void) { if (HWCAP & LASX) chosen = wide; }
MAIN { chosen(); }
#endif

#ifdef pointer_returned
BOTH
APART static kernel choose(void) { return HWCAP & LASX ? wide : plain; }
MAIN { choose()(); }
#endif

#ifdef pointer_called_under_check
WIDE
static kernel volatile fast = wide;
MAIN { if (HWCAP & LASX) fast(); }
#endif

#ifdef table_by_level
BOTH
static kernel const table[] = { plain, plain, wide };
APART static int level(void) { unsigned long all = HWCAP; return all & LASX ? 2 : all & LSX ? 1 : 0; }
MAIN { table[level()](); }
#endif

#ifdef switch_by_level
APART static int level(void) { unsigned long all = HWCAP; return all & LASX ? 5 : all & LSX ? 2 : 0; }
MAIN {
    switch (level()) {
    case 0: puts("0"); break;
    case 1: putchar('1'); break;
    case 2: getenv("2"); puts("2"); break;
    case 3: return 3;
    case 4: abort();
    case 5: USE_LASX; break;
    case 6: return 6;
    }
}
#endif

#ifdef check_in_a_case
MAIN {
    switch (argc) {
    case 1: puts("1"); break;
    case 2: if (HWCAP & LASX) USE_LASX; break;
    case 3: putchar('3'); break;
    case 4: return 4;
    case 5: abort();
    case 6: return atoi(argv[1]);
    }
}
#endif

#ifdef ifunc_by_argument
BOTH
static kernel resolve(const struct resolver_argument *given) { return given->hwcap & LASX ? wide : plain; }
void work(void) __attribute__((ifunc("resolve")));
MAIN { work(); }
#endif

#ifdef ifunc_by_cpucfg
BOTH
static kernel resolve(void) { return CPUCFG(2) & 1 << 7 ? wide : plain; }
void work(void) __attribute__((ifunc("resolve")));
MAIN { work(); }
#endif

#ifdef once
BOTH
static kernel chosen;
static pthread_once_t control = PTHREAD_ONCE_INIT;
static void init(void) { chosen = HWCAP & LASX ? wide : plain; }
MAIN { pthread_once(&control, init); chosen(); }
#endif

#ifdef check_in_a_loop
BOTH
MAIN { int fast = HWCAP & LASX; for (int i = 0; i < 9 * argc; i++) if (fast && i > 2) wide(); else plain(); }
#endif

#ifdef scalar_features
MAIN {
    unsigned long word = CPUCFG(2);
    if (word >> 25 & 1) USE_FRECIPE;
    if (word >> 27 & 1) USE_LAM_BH;
    if (word >> 28 & 1) USE_LAMCAS;
}
#endif

#ifdef flag_in_zeroed_context
WIDE
struct context { int level, lasx; };
APART static struct context *create(void) { struct context *it = calloc(1, sizeof *it); if (HWCAP & LASX) it->lasx = 1; return it; }
APART static void work(struct context *it) { if (it->lasx) wide(); }
MAIN { struct context *it = create(); work(it); free(it); }
#endif

#ifdef once_by_an_atomic_byte
WIDE
static struct { char state; int features; } cpu;
APART static void init(void) { char idle = 0; if (__atomic_compare_exchange_n(&cpu.state, &idle, 1, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) cpu.features = HWCAP; }
APART static void work(void) { if (cpu.features & LASX) wide(); }
MAIN { init(); work(); }
#endif
