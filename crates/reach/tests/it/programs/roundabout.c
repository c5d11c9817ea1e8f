/* Programs that are right, and whose check has its effect in a roundabout way. */
#include <dlfcn.h>
#include <unistd.h>

#include "common.h"

#ifdef through_the_environment
WIDE
CONSTRUCTOR static void init(void) { if (HWCAP & LASX) setenv("WIDE", "1", 1); }
MAIN { if (getenv("WIDE")) wide(); }
#endif

#ifdef through_a_threads_key
WIDE
static pthread_key_t key;
CONSTRUCTOR static void init(void) { pthread_key_create(&key, NULL); pthread_setspecific(key, (void *)(HWCAP & LASX)); }
MAIN { if (pthread_getspecific(key)) wide(); }
#endif

#ifdef through_a_printed_name
WIDE
static char name[64];
CONSTRUCTOR static void init(void) { snprintf(name, sizeof name, "la464-%s", HWCAP & LASX ? "lasx" : "lsx"); }
MAIN { if (strstr(name, "lasx")) wide(); }
#endif

#ifdef through_a_chosen_name
WIDE
static const char *name = "none";
CONSTRUCTOR static void init(void) { if (HWCAP & LASX) name = "lasx"; }
MAIN { if (!strcmp(name, "lasx")) wide(); }
#endif

#ifdef through_memset
WIDE
static char have[512];
CONSTRUCTOR static void init(void) { if (HWCAP & LASX) memset(have, 1, sizeof have); }
MAIN { if (have[argc]) wide(); }
#endif

#ifdef through_a_table_of_setters
WIDE
static int lasx;
static void set(void) { lasx = 1; }
static void leave(void) {}
static const volatile kernel setters[] = { leave, set };
CONSTRUCTOR static void init(void) { setters[!!(HWCAP & LASX)](); }
MAIN { if (lasx) wide(); }
#endif

#ifdef through_a_pointer_in_an_object
WIDE
static int has_lasx(void) { return HWCAP & LASX; }
struct probe { int (*run)(void); };
static const struct probe probe = { has_lasx };
APART static const struct probe **make(void) { const struct probe **it = aligned_alloc(8, 8); *it = &probe; return it; }
MAIN { if ((*make())->run()) wide(); }
#endif

#ifdef through_a_pointer_to_the_flag
WIDE
static struct { int counts[64], lasx; } cpu;
static int *volatile flag = &cpu.lasx;
CONSTRUCTOR static void init(void) { cpu.lasx = HWCAP & LASX; }
APART static void count(int which) { cpu.counts[which]++; }
MAIN { count(argc); if (*flag) wide(); }
#endif

#ifdef limits_a_level
WIDE
static int most = 1;
CONSTRUCTOR static void init(void) { if (HWCAP & LASX) most = 2; }
APART static int refuse(void) { return puts("too high"); }
APART static void work(int level) { if (level > most) { refuse(); return; } if (level == 2) wide(); }
MAIN { work(argc); }
#endif

#ifdef limits_a_mask
WIDE
static unsigned have;
CONSTRUCTOR static void init(void) { have = HWCAP & LASX ? 3 : 1; }
APART static void work(unsigned wanted) { if (wanted & ~have) return; if (wanted & 2) wide(); }
MAIN { work(argc); }
#endif

#ifdef starts_another_program
WIDE
MAIN { if (!(HWCAP & LASX)) execl("/bin/true", "true", NULL); wide(); }
#endif

#ifdef signals_itself
WIDE
static void stop(int signal) { _exit(0); }
APART static void require(void) { if (!(HWCAP & LASX)) { signal(SIGTERM, stop); raise(SIGTERM); } }
MAIN { require(); wide(); }
#endif

#ifdef calls_a_fatal_hook
WIDE
static void stop(void) { exit(0); }
APART static kernel *hooks(void) { kernel *all = aligned_alloc(8, 8); *all = stop; return all; }
MAIN { kernel *hook = hooks(); if (!(HWCAP & LASX)) (*hook)(); wide(); }
#endif

#ifdef looks_up_its_own_kernel
WIDE
APART void work_lasx(void) { wide(); puts("done"); }
MAIN { kernel work = dlsym(RTLD_DEFAULT, HWCAP & LASX ? "work_lasx" : "work_c"); if (work) work(); }
#endif
