#!/bin/sh
# Links the NLR probe to the build's own objects, and to each mutant.
set -eu
# shellcheck source=SCRIPTDIR/common.sh
. "$PORT_DIR/checks/registers/common.sh"

compile "$here/harness.S" "$CHECK_DIR/harness.o"
compile "$here/nlr_probe.c" "$CHECK_DIR/probe.o"

# add_case NAME FIRST-LINE OBJECT
add_case() {
    $CC -o "$1" probe.o harness.o "$built/py/nlr.o" "$3"
    echo "$1 $2" >>cases
}

add_mutant() {
    add_case "$1" "lost $2" mutant.o
}

: >cases
add_case registers-survive ok "$built/py/nlrloong64.o"
each_nlr_mutant add_mutant
