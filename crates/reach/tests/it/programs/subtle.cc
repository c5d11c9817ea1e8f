/* C++: exceptions, virtual calls and local statics. Those named `wrong` trap. */
#include "common.h"

#ifdef wrong_in_a_handler
APART static void require(void) { if (!(HWCAP & LASX)) throw 1; }
MAIN { try { require(); USE_LASX; } catch (int) { USE_LASX; } }
#endif

#ifdef wrong_virtual_call
struct Kernel { virtual void run() {} };
struct Wide : Kernel { void run() override { USE_LASX; } };
APART static Kernel *make(int force) { return force || HWCAP & LASX ? new Wide : new Kernel; }
MAIN { make(argc > 1)->run(); }
#endif

#ifdef throws_without
APART static void require(void) { if (!(HWCAP & LASX)) throw 1; }
MAIN { try { require(); USE_LASX; } catch (int) { puts("no LASX"); } }
#endif

#ifdef virtual_call
struct Kernel { virtual void run() {} };
struct Wide : Kernel { void run() override { USE_LASX; } };
APART static Kernel *make() { return HWCAP & LASX ? new Wide : new Kernel; }
MAIN { make()->run(); }
#endif

#ifdef local_static
WIDE
APART static bool has_lasx() { static const bool known = HWCAP & LASX; return known; }
MAIN { if (has_lasx()) wide(); }
#endif

#ifdef wrong_virtual_call_of_a_second_base
struct Named { virtual int name() { return 0; } };
struct Kernel { virtual void run() {} };
struct Wide : Named, Kernel { void run() override { USE_LASX; } };
APART static Kernel *make() { return HWCAP & LSX ? new Wide : new Kernel; }
MAIN { rand(); make()->run(); }
#endif
