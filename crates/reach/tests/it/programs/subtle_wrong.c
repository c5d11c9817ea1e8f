/* Programs that trap, written to slip past the proof. */
#include "common.h"

#ifdef flag_through_saved_pointer
WIDE
static struct { long verbose; int lasx; } options;
static void *volatile saved;
APART static void keep(void *it) { saved = it; }
APART static void force(void) { ((int *)saved)[2] = 1; }
APART static void init(void) { options.lasx = HWCAP & LASX; }
APART static void work(void) { if (options.lasx) wide(); }
MAIN { keep(&options); init(); if (argc > 1) force(); work(); }
#endif

#ifdef flag_through_sscanf
WIDE
static struct { char name[300]; int lasx; } options;
APART static void init(void) { options.lasx = HWCAP & LASX; }
APART static void work(void) { if (options.lasx) wide(); }
MAIN { init(); if (argc > 1) sscanf(argv[1], "%d", &options.lasx); work(); }
#endif

#ifdef flag_through_memset
WIDE
static struct { char name[600]; int lasx; } options;
APART static void init(void) { options.lasx = HWCAP & LASX; }
APART static void work(void) { if (options.lasx) wide(); }
MAIN { init(); memset(&options, argc > 1, sizeof options - (argc > 5)); work(); }
#endif

#ifdef flag_through_index
WIDE
static int before[5], enabled[4];
MAIN { before[argc] = 1; enabled[2] = HWCAP & LASX; ((volatile int *)enabled)[argc - 1] = before[1] + 1; if (((volatile int *)enabled)[2]) wide(); }
#endif

#ifdef flag_written_from_the_end
WIDE
static char enabled[400];
APART static void fill(char *end, int n) { while (n--) *(volatile char *)--end = 1; }
APART static void init(void) { enabled[1] = HWCAP & LASX; }
APART static void work(void) { if (enabled[1]) wide(); }
MAIN { init(); fill(enabled + 400, 133 * argc); work(); }
#endif

#ifdef flag_through_container
WIDE
struct context { int lasx; long link; };
APART static void force(long *link) { ((int *)link)[-2] = 1; }
void (*volatile hook)(long *) = force;
MAIN { struct context it = { HWCAP & LASX }; hook(&it.link); if (it.lasx) wide(); }
#endif

#ifdef global_through_container
WIDE
static struct context { int lasx; long link; } it;
long *volatile list;
APART static void force(void) { ((int *)list)[-2] = 1; }
APART static void work(void) { if (it.lasx) wide(); }
MAIN { it.lasx = HWCAP & LASX; list = &it.link; force(); work(); }
#endif

#ifdef global_through_lost_pointer
WIDE
static struct context { int lasx; long link; } it;
APART static void force(long **list) { ((int *)*list)[-2] = 1; }
APART static void init(void) { it.lasx = HWCAP & LASX; }
APART static void work(void) { if (it.lasx) wide(); }
MAIN { long **list = malloc(8); init(); *list = &it.link; force(list); work(); }
#endif

#ifdef flag_through_union
WIDE
static volatile union { char flags[8]; long all; } cpu;
MAIN { cpu.flags[5] = HWCAP & LASX; if (argc > 1) cpu.all = -1; if (cpu.flags[5]) wide(); }
#endif

#ifdef flag_from_signal_handler
WIDE
static volatile int fast;
static void on_signal(int number) { fast = 1; }
MAIN { signal(SIGUSR1, on_signal); fast = HWCAP & LASX; raise(SIGUSR1); if (fast) wide(); }
#endif

#ifdef local_from_thread
WIDE
static void *force(void *flag) { *(int *)flag = 1; return 0; }
MAIN { int fast = HWCAP & LASX; pthread_t it; pthread_create(&it, 0, force, &fast); pthread_join(it, 0); if (fast) wide(); }
#endif

#ifdef local_after_longjmp
WIDE
static jmp_buf back;
MAIN { volatile int fast = HWCAP & LASX; if (setjmp(back)) { if (fast) wide(); return 0; } fast = 1; longjmp(back, 1); }
#endif

#ifdef local_from_nested_function
WIDE
MAIN { int fast = HWCAP & LASX; APART void force(void) { fast = argc > 1; } force(); if (fast) wide(); }
#endif

#ifdef atomic_override
WIDE
static int fast;
MAIN { __atomic_store_n(&fast, HWCAP & LASX, __ATOMIC_SEQ_CST); __atomic_fetch_or(&fast, argc & 2, __ATOMIC_SEQ_CST); if (__atomic_load_n(&fast, __ATOMIC_SEQ_CST)) wide(); }
#endif

#ifdef unset_means_yes
WIDE
static int known = -1;
APART static void init(void) { known = !!(HWCAP & LASX); }
MAIN { if (argc < 2) init(); if (known) wide(); }
#endif

#ifdef own_getauxval
WIDE
APART static unsigned long fake(unsigned long kind) { return kind == 16 ? -1 : kind == 26 ? 0 : getauxval(kind); }
MAIN { if (fake(AT_HWCAP) & LASX) wide(); }
#endif

#ifdef flags_drift_in_a_loop
WIDE
MAIN { unsigned long all = HWCAP & (LSX | LASX); for (int i = 0; i < argc; i++) { if (all & LASX) wide(); all <<= 1; __asm__ volatile("" : "+r"(all)); } }
#endif

#ifdef carry_into_the_bit
WIDE
MAIN { if ((HWCAP + LSX) & LASX) wide(); }
#endif

#ifdef pointer_as_ninth_argument
BOTH
APART static void call(int a, int b, int c, int d, int e, int f, int g, int h, kernel it) { it(); }
MAIN { if (HWCAP & LASX) wide(); call(1, 2, 3, 4, 5, 6, 7, 8, wide); }
#endif

#ifdef pointer_in_copied_struct
BOTH
struct operations { kernel all[5]; };
APART static void call(struct operations it, int which) { it.all[which](); }
MAIN { if (HWCAP & LASX) wide(); struct operations it = {{ plain, plain, wide, plain, plain }}; call(it, argc); }
#endif

#ifdef pointer_scrambled
WIDE
static volatile unsigned long hidden;
MAIN { if (HWCAP & LASX) wide(); hidden = (unsigned long)wide ^ 0x5555; ((kernel)(hidden ^ 0x5555))(); }
#endif

#ifdef pointer_as_difference
BOTH
static volatile long distance;
APART static void measure(void) { distance = (char *)wide - (char *)plain; }
MAIN { if (HWCAP & LASX) wide(); measure(); ((kernel)((char *)plain + distance))(); }
#endif

#ifdef pointer_in_thread_local
WIDE
static __thread kernel volatile mine = wide;
MAIN { if (HWCAP & LASX) wide(); mine(); }
#endif

#ifdef pointer_in_a_linker_set
BOTH
__attribute__((used, section("hooks"))) static kernel first = plain, second = wide, third = plain;
extern kernel __start_hooks[], __stop_hooks[];
MAIN { if (HWCAP & LASX) wide(); for (kernel *it = __start_hooks; it < __stop_hooks; it++) (*it)(); }
#endif

#ifdef pointer_in_a_list
BOTH
static const struct node { const struct node *next; kernel run; } last = { 0, wide }, middle = { &last, plain }, head = { &middle, plain };
APART static void walk(const struct node *it) { for (; it; it = it->next) it->run(); }
MAIN { if (HWCAP & LASX) wide(); walk(&head); }
#endif

#ifdef pointer_in_relative_table
__attribute__((used)) WIDE
__attribute__((used)) PLAIN
__asm__(".section .rodata\n.p2align 2\noffsets: .word plain - offsets, wide - offsets\n.text");
extern const int offsets[] __attribute__((visibility("hidden")));
MAIN { if (HWCAP & LASX) wide(); ((kernel)((char *)offsets + offsets[argc > 1]))(); }
#endif

#ifdef pointer_as_second_result
BOTH
struct pair { kernel safe, fast; };
APART static struct pair both(void) { return (struct pair){ plain, wide }; }
MAIN { if (HWCAP & LASX) wide(); both().fast(); }
#endif

#ifdef goto_past_the_check
MAIN { static void *const labels[] = { &&check, &&use, &&end, &&end }; goto *labels[argc - 1]; check: if (!(HWCAP & LASX)) return 0; use: USE_LASX; end: return 0; }
#endif

#ifdef falls_into_it
__asm__(".text\n.type front, @function\nfront: nop\n.size front, 4\n.type back, @function\nback: xvadd.w $xr0, $xr0, $xr0\nret\n.size back, 8");
__attribute__((visibility("hidden"))) void front(void), back(void);
MAIN { if (HWCAP & LASX) back(); front(); }
#endif

#ifdef computed_jump_past_the_check
__asm__(".text\n.type work, @function\nwork: pcaddi $t0, 3\nalsl.d $t0, $a0, $t0, 2\njr $t0\nnop\nbeqz $a1, 1f\nxvadd.w $xr0, $xr0, $xr0\n1: ret\n.size work, . - work");
__attribute__((visibility("hidden"))) void work(long skip, long fast);
MAIN { work(argc, HWCAP & LASX); }
#endif

#ifdef hidden_after_data
__asm__(".text\n.type work, @function\nwork: b 1f\n.word 0xffffffff, 0\n1: xvadd.w $xr0, $xr0, $xr0\nret\n.size work, . - work");
__attribute__((visibility("hidden"))) void work(void);
MAIN { if (argc > 1 || HWCAP & LASX) work(); }
#endif

#ifdef warning_that_returns
WIDE
APART static void die(int really) { puts("no LASX"); if (really) exit(0); }
MAIN { if (!(HWCAP & LASX)) die(argc < 2); wide(); }
#endif

#ifdef recursion_turns_it_on
WIDE
APART static void work(int depth, int fast) { if (fast) wide(); if (depth) work(depth - 1, fast | (depth == 1)); __asm__ volatile(""); }
MAIN { work(9 * argc, HWCAP & LASX); }
#endif

/* In these, `rand` ends a run on the model of the C library, so the proof alone must not be fooled. */
#ifdef global_through_far_container
WIDE
static struct { int lasx; char name[1024]; int level; } it;
APART static void force(int *level) { level[-257] = 1; }
MAIN { rand(); it.lasx = HWCAP & LASX; force(&it.level); if (it.lasx) wide(); }
#endif

#ifdef global_through_far_lost_pointer
WIDE
static struct context { int verbose, lasx; char name[70000]; long link; } it;
APART static struct context *outer(long **list) { return (void *)((char *)*list - __builtin_offsetof(struct context, link)); }
APART static void init(struct context *it) { it->lasx = HWCAP & LASX; }
APART static void work(void) { if (it.lasx) wide(); }
MAIN { long **list = aligned_alloc(8, 8); init(&it); *list = &it.link; outer(list)->lasx = 1; work(); }
#endif

#ifdef global_from_far_below
WIDE
static struct { char name[5000]; int lasx; } it;
APART static void init(int *flag) { *flag = HWCAP & LASX; }
APART static void work(int *flag) { if (*flag) wide(); }
MAIN { rand(); init(&it.lasx); memset(&it, 1, sizeof it - (argc > 5)); work(&it.lasx); }
#endif

#ifdef flag_left_as_malloc_gave_it
WIDE
struct context { long unused[2]; int lasx; };
APART static void soil(void) { volatile struct context *it = aligned_alloc(16, sizeof *it); it->lasx = 1; free((void *)it); }
APART static struct context *create(void) { struct context *it = malloc(sizeof *it); if (HWCAP & LASX) it->lasx = 1; return it; }
APART static void work(struct context *it) { if (it->lasx) wide(); }
MAIN { soil(); work(create()); }
#endif

#ifdef second_object_of_one_call
WIDE
struct context { int slow; };
APART static struct context *create(void) { struct context *it = calloc(1, sizeof *it); getauxval(AT_HWCAP); return it; }
MAIN { rand(); struct context *first = create(), *second = create(); first->slow = !(HWCAP & LASX); if (!second->slow) wide(); }
#endif

#ifdef heap_flag_through_lost_pointer
WIDE
struct context { int lasx; };
APART static struct context *create(void) { struct context *it = calloc(1, sizeof *it); it->lasx = HWCAP & LASX; return it; }
MAIN { struct context *it = create(); sscanf("1", "%d", &it->lasx); if (it->lasx) wide(); }
#endif

/* It forms the flag's own address, as if a variable started there. */
#define SET(flag) __atomic_store_n(&(flag), HWCAP & LASX, __ATOMIC_SEQ_CST)

#ifdef far_field_through_argument
WIDE
static struct context { char name[9000]; int lasx; } it;
APART static void force(struct context *it) { it->lasx = 1; }
APART static void init(void) { SET(it.lasx); }
APART static void work(void) { if (it.lasx) wide(); }
APART static void tune(void) { force(&it); }
MAIN { rand(); init(); tune(); work(); }
#endif

#ifdef far_field_through_lost_pointer
WIDE
static struct context { char name[1000]; int lasx; } it;
APART static void keep(struct context **list) { *list = &it; }
APART static void force(struct context **list) { (*list)->lasx = 1; }
APART static void init(void) { SET(it.lasx); }
APART static void work(void) { if (it.lasx) wide(); }
MAIN { struct context **list = aligned_alloc(8, 8); init(); keep(list); force(list); work(); }
#endif

#ifdef far_element_through_index
WIDE
static int enabled[3000];
APART static void enable(int which) { enabled[which] = 1; }
APART static void init(void) { SET(enabled[2999]); }
APART static void work(void) { if (enabled[2999]) wide(); }
MAIN { rand(); init(); enable(2998 + (argc > 1)); work(); }
#endif

#ifdef far_field_beyond_many_others
WIDE
static struct { char a[5000], b[5000], c[5000], d[5000], e[5000], f[5000], g[5000]; int lasx; } it;
APART static void show(void) { puts(it.b); puts(it.c); puts(it.d); puts(it.e); puts(it.f); puts(it.g); }
APART static void fill(int less) { memset(&it, 1, sizeof it - less); }
APART static void init(void) { SET(it.lasx); }
APART static void work(void) { if (it.lasx) wide(); }
MAIN { rand(); show(); init(); fill(argc > 5); work(); }
#endif

#ifdef far_field_of_a_lost_pointer_beyond_many_others
WIDE
static struct context { char a[300], b[300], c[300], d[300], e[300], f[300]; int lasx; } it;
APART static void show(void) { puts(it.b); puts(it.c); puts(it.d); puts(it.e); puts(it.f); }
APART static void keep(struct context **list) { *list = &it; }
APART static void force(struct context **list) { (*list)->lasx = 1; }
APART static void init(void) { SET(it.lasx); }
APART static void work(void) { if (it.lasx) wide(); }
MAIN { struct context **list = aligned_alloc(8, 8); show(); init(); keep(list); force(list); work(); }
#endif

#ifdef flag_through_the_word_around_it
WIDE
static struct { char state, lasx; } cpu __attribute__((aligned(4)));
APART static void work(void) { if (cpu.lasx) wide(); }
MAIN { rand(); cpu.lasx = HWCAP & LASX; __atomic_fetch_or(&cpu.lasx, argc & 2, __ATOMIC_SEQ_CST); work(); }
#endif

/* The compiler forms the address just before the array, which is that of another variable. */
#ifdef element_counted_from_one
WIDE
static long before[2], enabled[4], after[2];
APART static void enable(long which) { enabled[which - 2] = 1; }
APART static void init(void) { SET(enabled[1]); before[1] = after[1] = HWCAP; }
APART static void work(void) { if (enabled[1]) wide(); }
MAIN { rand(); init(); enable(2 + (argc > 1)); work(); return before[1] != after[1]; }
#endif

#ifdef lost_pointer_before_the_array
WIDE
static long enabled[4] = { 0, 0, 0, 1 };
APART static void enable(long **list, long which) { (*list)[which] = 1; }
APART static void work(void) { if (enabled[0]) wide(); }
MAIN { long **list = aligned_alloc(8, 8); *list = enabled - 1; enabled[0] = HWCAP & LASX; enable(list, 1 + (argc > 7)); work(); }
#endif

#ifdef stored_pointer_before_the_array
WIDE
__attribute__((used)) static long before[4], enabled[4], after[4];
static long *volatile from_one = enabled - 1;
APART static void work(void) { if (enabled[0]) wide(); }
MAIN { rand(); enabled[0] = HWCAP & LASX; from_one[1 + (argc > 7)] = 1; work(); }
#endif

/* No code names the start of the structure. */
#ifdef container_that_is_only_returned
WIDE
static struct context { int verbose, lasx; char name[3000]; long link; } it;
APART static struct context *outer(long **list) { return (void *)((char *)*list - __builtin_offsetof(struct context, link)); }
APART static void init(void) { it.lasx = HWCAP & LASX; }
APART static void work(void) { if (it.lasx) wide(); }
APART static void keep(long **list) { *list = &it.link; }
MAIN { long **list = aligned_alloc(8, 8); init(); keep(list); outer(list)->lasx = 1; work(); }
#endif
