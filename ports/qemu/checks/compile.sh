#!/bin/sh
# Compiles the C programs that the arguments name into the directory `programs`.
set -eu
mkdir programs
for name; do
    $CC -O1 -fexceptions "$PORT_DIR/checks/$name.c" -o "programs/${name##*/}"
done
