#!/bin/sh
# Two shared objects with a copy of the runtime each, in a program that has the toolchain's shared one.
set -eu
sh "$PORT_DIR/checks/link.sh" first.so -shared -DENTRY=exercise
cp first.so second.so
$NM -D --defined-only first.so | awk '{ print $3 }' >exported
grep -x exercise exported
if grep -Fx -f library-functions exported; then exit 1; fi
$CXX "$PORT_DIR/checks/loader.cc" -o loader -ldl
