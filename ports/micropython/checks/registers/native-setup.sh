#!/bin/sh
# Reads the shipped program's machine code, and writes the verdicts to `results`.
set -eu
# shellcheck source=SCRIPTDIR/common.sh
. "$PORT_DIR/checks/registers/common.sh"
program=$PREFIX/bin/micropython

# missing FILE FUNCTION INSTRUCTION REGISTERS: prints those that the function does not move through a0.
missing() {
    "${CROSS_COMPILE}objdump" -d --disassemble="$2" "$1" >code
    for each in $4; do
        grep -q "$3\\.d[[:space:]]*[\$]$each, *[\$]a0," code || echo "$each"
    done
}

missing_from_nlr() {
    missing "$1" nlr_push st "ra sp $saved"
    missing "$1" nlr_jump ld "ra sp $saved"
}

setjmp_imports() {
    "${CROSS_COMPILE}nm" "$1" >symbols || echo "no symbols"
    grep -E 'setjmp|longjmp' symbols || true
}

# expect NAME EXPECTED ACTUAL
expect() {
    if [ "$2" = "$3" ]; then
        echo "pass $1" >>results
    else
        echo "fail $1" >>results
        echo "$1: expected '$2', found '$3'" >>faults
    fi
}

: >results
: >faults
expect native-nlr '' "$(missing_from_nlr "$program")"
expect no-setjmp '' "$(setjmp_imports "$program")"
case $OPT_GC_HELPER in
asm) expect asm-gc-helper '' "$(missing "$program" gc_helper_get_regs_and_sp st "$saved")" ;;
c) expect c-gc-helper 0 "$(grep -c gc_helper_get_regs_and_sp symbols)" ;;
esac

judge_mutant() {
    expect "$1" "$2" "$(missing_from_nlr mutant.o)"
}
each_nlr_mutant judge_mutant

compile "$SRC/py/nlrsetjmp.c" "$CHECK_DIR/fallback.o" -DMICROPY_NLR_SETJMP=1
expect catches-setjmp-nlr found "$(setjmp_imports fallback.o | grep -q longjmp && echo found)"
compile "$SRC/shared/runtime/gchelper_generic.c" "$CHECK_DIR/fallback.o" -DMICROPY_GCREGS_SETJMP=1
expect catches-setjmp-gc-helper found "$(setjmp_imports fallback.o | grep -q setjmp && echo found)"
