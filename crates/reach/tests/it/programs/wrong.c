/* Programs that lack a check, or have a wrong one. */
#include "common.h"

#ifdef no_check
MAIN { USE_LASX; }
#endif

#ifdef no_check_on_input
APART static void work(int n) { for (int i = 1; i < n; i++) USE_LASX; }
MAIN { work(argc); }
#endif

#ifdef inverted
BOTH
MAIN { if (HWCAP & LASX) plain(); else wide(); }
#endif

#ifdef wrong_bit
WIDE
MAIN { if (HWCAP & LSX) wide(); }
#endif

#ifdef either_bit
WIDE
MAIN { if (HWCAP & (LSX | LASX)) wide(); }
#endif

#ifdef logical_and
WIDE
MAIN { if (HWCAP && LASX) wide(); }
#endif

#ifdef wrong_entry
WIDE
MAIN { if (getauxval(AT_CLKTCK) & LASX) wide(); }
#endif

#ifdef hwcap_bit_in_cpucfg
WIDE
MAIN { if (CPUCFG(2) & 1 << 6) wide(); }
#endif

#ifdef wrong_word
WIDE
MAIN { if (CPUCFG(1) & 1 << 7) wide(); }
#endif

#ifdef result_ignored
APART static void blur_lasx(void) { USE_LASX; }
MAIN { if (!(HWCAP & LASX)) puts("no LASX"); blur_lasx(); }
#endif

#ifdef check_comes_late
MAIN { USE_LASX; if (HWCAP & LASX) USE_LASX; }
#endif

#ifdef second_caller
WIDE
APART static void other(void) { wide(); }
MAIN { if (HWCAP & LASX) wide(); if (argc > 1) other(); }
#endif

#ifdef or_input
WIDE
MAIN { if (HWCAP & LASX || argc > 2) wide(); }
#endif

#ifdef helper_always_true
WIDE
APART static int has_lasx(void) { return (HWCAP | LASX) != 0; }
MAIN { if (has_lasx()) wide(); }
#endif

#ifdef helper_given_wrong_mask
WIDE
APART static int has(unsigned long mask) { return (HWCAP & mask) == mask; }
MAIN { if (has(LASX)) puts("LASX"); if (has(LSX)) wide(); }
#endif

#ifdef flag_of_wrong_bit
WIDE
static int has_lasx;
CONSTRUCTOR static void init(void) { has_lasx = (HWCAP & LSX) != 0; }
MAIN { if (has_lasx) wide(); }
#endif

#ifdef flag_overridden
WIDE
static int has_lasx;
APART static void force(void) { has_lasx = 1; }
CONSTRUCTOR static void init(void) { has_lasx = (HWCAP & LASX) != 0; }
MAIN { if (argc > 1) force(); if (has_lasx) wide(); }
#endif

#ifdef flag_read_too_early
WIDE
static int has_lasx = 1;
APART static void init(void) { has_lasx = (HWCAP & LASX) != 0; }
MAIN { if (has_lasx) wide(); init(); }
#endif

#ifdef one_caller_passes_true
BOTH
APART static void work(int fast) { if (fast) wide(); else plain(); }
MAIN { work(HWCAP & LASX); if (argc > 1) work(1); }
#endif

#ifdef in_a_constructor
WIDE
CONSTRUCTOR static void init(void) { wide(); }
MAIN { if (HWCAP & LASX) wide(); }
#endif

#ifdef in_a_destructor
WIDE
__attribute__((destructor)) static void finish(void) { wide(); }
MAIN { if (HWCAP & LASX) wide(); }
#endif

#ifdef pointer_inverted
BOTH
static kernel chosen = plain;
CONSTRUCTOR static void init(void) { if (!(HWCAP & LASX)) chosen = wide; }
MAIN { chosen(); }
#endif

#ifdef pointer_never_replaced
WIDE
static kernel volatile chosen = wide;
MAIN { if (HWCAP & LASX) puts("LASX"); chosen(); }
#endif

#ifdef table_by_input
BOTH
static kernel const table[] = { plain, plain, wide, plain };
MAIN { table[argc & 3](); }
#endif

#ifdef unchecked_case
MAIN {
    switch (argc) {
    case 1: if (HWCAP & LASX) USE_LASX; puts("1"); break;
    case 2: putchar('2'); break;
    case 3: USE_LASX; break;
    case 4: return 4;
    case 5: abort();
    case 6: return atoi(argv[1]);
    }
}
#endif

#ifdef ifunc_inverted
BOTH
static kernel resolve(const struct resolver_argument *given) { return given->hwcap & LASX ? plain : wide; }
void work(void) __attribute__((ifunc("resolve")));
MAIN { work(); }
#endif

#ifdef ifunc_wrong_bit
BOTH
static kernel resolve(void) { return CPUCFG(2) & 1 << 6 ? wide : plain; }
void work(void) __attribute__((ifunc("resolve")));
MAIN { work(); }
#endif

#ifdef in_a_callback
static int compare(const void *a, const void *b) { USE_LASX; return 0; }
MAIN { int numbers[2] = { argc, 1 }; qsort(numbers, 2, sizeof(int), compare); }
#endif

#ifdef in_a_thread
static void *work(void *unused) { USE_LASX; return 0; }
MAIN { pthread_t thread; pthread_create(&thread, 0, work, 0); pthread_join(thread, 0); }
#endif

#ifdef other_features_check
MAIN { if (HWCAP & LSX) USE_LAMCAS; }
#endif

#ifdef one_feature_forgotten
MAIN { if (CPUCFG(2) >> 25 & 1) USE_FRECIPE; USE_LAM_BH; }
#endif

#ifdef fields_swapped_on_the_heap
WIDE
struct context { char lsx, lasx; };
APART static struct context *create(void) { struct context *it = calloc(1, sizeof *it); it->lsx = HWCAP & LASX; it->lasx = HWCAP & LSX; return it; }
APART static void work(struct context *it) { if (it->lasx) wide(); }
MAIN { work(create()); }
#endif

#ifdef once_by_an_atomic_byte_and_the_wrong_bit
WIDE
static struct { char state; int features; } cpu;
APART static void init(void) { char idle = 0; if (__atomic_compare_exchange_n(&cpu.state, &idle, 1, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED)) cpu.features = HWCAP; }
APART static void work(void) { if (cpu.features & LSX) wide(); }
MAIN { init(); work(); }
#endif
