/* Calls MicroPython's code with a known value in each callee-saved register, which C cannot do.
 * A table holds fp, s0-s8, fs0-fs7, sp and r21, in the order of `struct registers`. */

#define SP_AT 144
#define R21_AT 152

.macro each_register int, float, table
    la.global $t0, \table
    .set at, 0
    .irp name, fp, s0, s1, s2, s3, s4, s5, s6, s7, s8
    \int $\name, $t0, at
    .set at, at + 8
    .endr
    .irp name, fs0, fs1, fs2, fs3, fs4, fs5, fs6, fs7
    \float $\name, $t0, at
    .set at, at + 8
    .endr
.endm

.macro store_all table
    each_register st.d, fst.d, \table
    st.d $sp, $t0, SP_AT
    st.d $r21, $t0, R21_AT
.endm

/* The caller's state goes to a table and not the stack: sp is one of the registers on trial. */
.macro enter name
    .global \name
    .type \name, @function
\name:
    store_all probe_home
    la.global $t0, return_address
    st.d $ra, $t0, 0
    each_register ld.d, fld.d, probe_before
    st.d $sp, $t0, SP_AT
.endm

.macro leave
    each_register ld.d, fld.d, probe_home
    ld.d $sp, $t0, SP_AT
    ld.d $r21, $t0, R21_AT
    la.global $t0, return_address
    ld.d $ra, $t0, 0
    jr $ra
.endm

    .text
    .p2align 2

/* unsigned probe_jump(nlr_buf_t *buffer, push, jump): returns what `push` returned the second time. */
enter probe_jump
    la.global $t0, jump_function
    st.d $a2, $t0, 0
    jirl $ra, $a1, 0
    bnez $a0, 1f
    each_register ld.d, fld.d, probe_between
    ld.d $r21, $t0, R21_AT
    addi.d $sp, $sp, -64
    la.global $a0, probe_between
    la.global $t0, jump_function
    ld.d $t0, $t0, 0
    jirl $ra, $t0, 0
1:  store_all probe_after
    leave

/* void probe_call(void *argument, function) */
enter probe_call
    /* A stale copy on the stack would stand in for a register that was left out. */
    addi.d $t0, $sp, -2048
1:  st.d $zero, $t0, 0
    addi.d $t0, $t0, 8
    bne $t0, $sp, 1b
    jirl $ra, $a1, 0
    leave

    .bss
    .p2align 3
return_address:
    .space 8
jump_function:
    .space 8

    .section .note.GNU-stack, "", @progbits
