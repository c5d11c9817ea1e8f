#!/bin/sh
# Runs where the compiler is. LLVM reads the bitcode of earlier versions, and makes no promise for later ones.
set -eu
say() { printf '%s\n' "$*" >>"$FINDINGS"; }
wrapper=$PREFIX/bin/clang-amdgpu-openmp

"$wrapper" -### "$PORT_DIR/doctor/math.c" -lm 2>commands || { cat commands; exit 1; }
compiler=$(sed -n 's/.*clang version \([0-9.]*\).*/\1/p' commands | head -n 1)
library=$(tr '"' '\n' <commands | grep '/ocml\.bc$' | head -n 1)
if [ -z "$library" ]; then
    say "error clang $compiler links no device library"
    exit 1
fi
# The producer's version stands before the target in the file's string table.
producer=$(LC_ALL=C grep -aoE '[1-9][0-9]\.[0-9]+\.[0-9]+(git)?amdgcn-' "$library" | sed 's/[a-z].*//' | head -n 1)
say "note clang $compiler; $library${producer:+ is from LLVM $producer}"
if [ -n "$producer" ] && [ "${producer%%.*}" -gt "${compiler%%.*}" ]; then
    say "error the device libraries are from a later LLVM than the compiler"
    exit 1
fi
"$wrapper" -O1 "$PORT_DIR/doctor/math.c" -lm -o math
say "note a kernel links with them and with the device runtime"
