#!/bin/sh
# A normal-model call reaches 128 MiB. The gap lies between the archive's code and the PLT that it calls.
set -eu
printf '.text\n.space 130 << 20\n.section .note.GNU-stack, "", @progbits\n' >/tmp/gap.s
$CC -c /tmp/gap.s -o /tmp/gap.o
# This flag alone would make the link overflow again, so it must be dropped.
sh "$PORT_DIR/checks/link.sh" far /tmp/gap.o -static-libgcc
[ "$(wc -c <far)" -gt $((130 << 20)) ]

test=overflows-with-the-toolchains-archive
if $CXX -std=c++20 -pthread "$PORT_DIR/checks/runtime.cc" /tmp/gap.o -static-libstdc++ -o /tmp/near >/tmp/errors 2>&1; then
    echo "the toolchain's own archive has the medium model too"
    echo "skip $test" >>"$RESULTS"
else
    grep -m 1 "R_LARCH_B26 overflow" /tmp/errors
    echo "pass $test" >>"$RESULTS"
fi
rm -f /tmp/gap.o /tmp/near
