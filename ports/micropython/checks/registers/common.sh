# shellcheck shell=sh
# What the setups of the register checks share: the build's flags, and mutants of its sources.

here=$PORT_DIR/checks/registers
unix=$SRC/ports/unix
# shellcheck disable=SC2034
built=$unix/build-standard
saved='fp s0 s1 s2 s3 s4 s5 s6 s7 s8 fs0 fs1 fs2 fs3 fs4 fs5 fs6 fs7'
cflags=$(make -s -C "$unix" -f "$PORT_DIR/unix.mk" print-cflags | tail -n 1)
cd "$CHECK_DIR" || exit

# compile SOURCE OBJECT [FLAG...], with both paths absolute: the build's flags have relative ones.
compile() (
    source=$1 object=$2
    shift 2
    cd "$unix" || exit
    # shellcheck disable=SC2086
    $CC $cflags -I"$here" "$@" -c "$source" -o "$object"
)

# leave_out INSTRUCTION REGISTER SOURCE COPY: drops the one line that stores or loads the register.
leave_out() {
    line="$1\\.d  *[\$]$2,"
    if [ "$(grep -c "$line" "$3")" != 1 ]; then
        echo "error: $3 does not have exactly one $1.d of $2 to leave out" >&2
        exit 1
    fi
    grep -v "$line" "$3" >"$4"
}

# each_nlr_mutant FUNCTION: calls FUNCTION NAME REGISTER with each mutant in mutant.o.
each_nlr_mutant() {
    for register in ra sp $saved; do
        for half in save:st restore:ld; do
            leave_out "${half#*:}" "$register" "$SRC/py/nlrloong64.c" mutant.c
            compile "$CHECK_DIR/mutant.c" "$CHECK_DIR/mutant.o"
            "$1" "catches-no-${half%:*}-of-$register" "$register"
        done
    done
}
