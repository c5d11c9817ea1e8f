#!/bin/sh
# Installs the C API's headers with all that they include, and builds the program against those alone.
set -eu
mkdir "$PREFIX/include" "$PREFIX/bin"
$CC -MM -I. tensorflow/c/c_api.h | tr ' ' '\n' | grep '\.h$' | xargs cp --parents -t "$PREFIX/include"
# shellcheck disable=SC2016 # it is for the loader
$CC -Wall -Werror "$PORT_DIR"/run-graph/*.c -I"$PREFIX/include" -L"$PREFIX/lib" -ltensorflow \
    -Wl,-rpath,'$ORIGIN/../lib' -o "$PREFIX/bin/tf-run-graph"
