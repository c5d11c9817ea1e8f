#!/bin/sh
# link.sh OUTPUT [ARGUMENT...]: links runtime.cc as a dependent port would, and lists the library's own functions.
set -eu
output=$1
shift
# shellcheck disable=SC2086 # CXX may have several words
sh "$PORT_DIR/checks/as-dependent.sh" $CXX -std=c++20 -pthread "$PORT_DIR/checks/runtime.cc" "$@" -o "$output"
$READELF -d "$output" >dynamic
if grep -F libstdc++.so dynamic; then exit 1; fi
grep libgcc_s.so.1 dynamic
$NM --defined-only "$PREFIX/lib/libstdc++.a" | awk '$2 == "T" { print $3 }' >library-functions
[ -s library-functions ]
