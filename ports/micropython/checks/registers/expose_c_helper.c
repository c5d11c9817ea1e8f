// Gives the C helper, which is static, the name of the one in assembly.

#include HELPER_SOURCE

void gc_helper_get_regs_and_sp(gc_helper_regs_t regs) {
    gc_helper_get_regs(regs);
}
