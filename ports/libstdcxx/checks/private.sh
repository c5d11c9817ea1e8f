#!/bin/sh
# Two shared objects with this runtime, as two wheels would be, in a program that has the toolchain's.
set -eu
sh "$PORT_DIR/checks/link.sh" first.so -shared -DENTRY=exercise
cp first.so second.so
cp "$PREFIX"/lib/*.so.* .
$NM -D --defined-only first.so | awk '{ print $3 }' >exported
grep -x exercise exported
if grep -Fx -f library-functions exported; then exit 1; fi
$CXX "$PORT_DIR/checks/loader.cc" -o loader -ldl
