/* Programs that do not trap, written to look as if they did. */
#include "common.h"

#ifdef flag_on_the_heap
WIDE
struct context { int lasx; };
APART static struct context *create(void) { struct context *it = malloc(sizeof *it); it->lasx = HWCAP & LASX; return it; }
APART static void work(struct context *it, int n) { while (n--) if (it->lasx) wide(); }
MAIN { work(create(), argc); }
#endif

#ifdef flag_in_thread_local
WIDE
static __thread volatile int fast;
MAIN { fast = HWCAP & LASX; if (fast) wide(); }
#endif

#ifdef on_until_proven_absent
WIDE
static int fast = 1;
APART static void disable(void) { fast = 0; }
CONSTRUCTOR static void init(void) { if (!(HWCAP & LASX)) disable(); }
MAIN { if (fast) wide(); }
#endif

#ifdef set_and_then_cleared
WIDE
static volatile int fast;
MAIN { fast = 1; if (!(HWCAP & LASX)) fast = 0; if (fast) wide(); }
#endif

#ifdef pointer_replaced
BOTH
static kernel volatile chosen;
MAIN { chosen = wide; if (!(HWCAP & LASX)) chosen = plain; chosen(); }
#endif

#ifdef constructor_exits
WIDE
CONSTRUCTOR static void require(void) { if (!(HWCAP & LASX)) exit(0); }
MAIN { wide(); }
#endif

#ifdef table_of_requirements
BOTH
static const struct { unsigned long needs; kernel run; } choices[] = { { LASX, wide }, { LSX, plain }, { 0, plain } };
MAIN { unsigned long all = HWCAP; int i = 0; while ((all & choices[i].needs) != choices[i].needs) i++; choices[i].run(); }
#endif

#ifdef walks_the_auxiliary_vector
WIDE
static int fast;
APART static void init(char **at) { while (*at++) {} for (unsigned long *it = (void *)at; *it; it += 2) if (*it == AT_HWCAP) fast = it[1] >> 5 & 1; }
MAIN { init(argv + argc + 1); if (fast) wide(); }
#endif

#ifdef tries_it_out
BOTH
static sigjmp_buf back;
static void on_trap(int number) { siglongjmp(back, 1); }
APART static int works(void) { signal(SIGILL, on_trap); if (sigsetjmp(back, 1)) return 0; USE_LASX; return 1; }
MAIN { if (works()) wide(); else plain(); }
#endif

#ifdef counts_the_bits
WIDE
MAIN { if (__builtin_popcountl(HWCAP & (LSX | LASX)) == 2) wide(); }
#endif

#ifdef vector_length
WIDE
APART static int length(void) { return HWCAP & LASX ? 32 : 16; }
MAIN { if (length() / 8 * argc > 2 * argc) wide(); }
#endif

#ifdef loop_of_no_rounds
MAIN { int rounds = HWCAP & LASX ? argc : 0; for (int i = 0; i < rounds; i++) USE_LASX; }
#endif

#ifdef chosen_by_name
WIDE
APART static const char *best(void) { return HWCAP & LASX ? "lasx" : "lsx"; }
MAIN { if (!strcmp(best(), "lasx")) wide(); }
#endif

#ifdef through_floating_point
WIDE
APART static double speed(void) { return HWCAP & LASX ? 2.0 : 1.0; }
MAIN { if (speed() > 1.5) wide(); }
#endif

#ifdef check_by_pointer
WIDE
static int has_lasx(void) { return HWCAP & LASX; }
int (*volatile supported)(void) = has_lasx;
MAIN { if (supported()) wide(); }
#endif

#ifdef leaves_by_longjmp
WIDE
static jmp_buf back;
APART static void require(void) { if (!(HWCAP & LASX)) longjmp(back, 1); }
MAIN { if (!setjmp(back)) { require(); wide(); } }
#endif

/* For all that the proof knows, a store to `counts` changes the flags. */
#ifdef flags_read_by_index
WIDE
static struct { int counts[256]; char have[16]; } cpu;
CONSTRUCTOR static void init(void) { cpu.have[4] = HWCAP >> 5 & 1; }
APART static int supports(int feature) { return cpu.have[feature]; }
APART static void count(int which) { cpu.counts[which]++; }
MAIN { count(argc); if (supports(4)) wide(); }
#endif
