#!/bin/sh
# Links the collector's probe to both helpers, and to each mutant of them.
set -eu
# shellcheck source=SCRIPTDIR/common.sh
. "$PORT_DIR/checks/registers/common.sh"
runtime=$SRC/shared/runtime

compile "$here/harness.S" "$CHECK_DIR/harness.o"
compile "$here/gc_probe.c" "$CHECK_DIR/probe.o"

# The helper that was shipped is tried as it was built.
for file in gchelper_generic.c gchelper_native.c gchelper_loong64.S; do
    name=${file%.*}.o
    if [ -e "$built/shared/runtime/$name" ]; then
        cp "$built/shared/runtime/$name" .
    else
        compile "$runtime/$file" "$CHECK_DIR/$name"
    fi
done

# add_case NAME FIRST-LINE OBJECT...
add_case() {
    name=$1
    echo "$1 $2" >>cases
    shift 2
    $CC -o "$name" probe.o harness.o "$@"
}

expose_c_helper() {
    compile "$here/expose_c_helper.c" "$CHECK_DIR/exposed.o" -iquote "$CHECK_DIR" -DHELPER_SOURCE='"helper.c"'
}

: >cases
add_case asm-hands-over-all ok gchelper_native.o gchelper_loong64.o
add_case c-hands-over-all ok gchelper_generic.o
cat "$runtime/gchelper_generic.c" >helper.c
expose_c_helper
add_case c-stores-all ok exposed.o

for register in $saved; do
    leave_out st "$register" "$runtime/gchelper_loong64.S" helper.S
    compile "$CHECK_DIR/helper.S" "$CHECK_DIR/helper.o"
    add_case "catches-asm-without-$register" "lost $register" gchelper_native.o helper.o

    leave_out st "$register" "$runtime/gchelper_generic.c" helper.c
    expose_c_helper
    add_case "catches-c-without-$register" "lost $register" exposed.o
done
