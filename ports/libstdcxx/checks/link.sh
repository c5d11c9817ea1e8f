#!/bin/sh
# link.sh OUTPUT [ARGUMENT...]: links runtime.cc as a dependent port would, and lists the library's own functions.
set -eu
output=$1
shift
# A port's own checks do not get its `dependents-link-flags`.
for flag in private-libstdc++.specs -Wl,-Bsymbolic-functions; do grep -qF -- "$flag\"," "$PORT_DIR/port.toml"; done
$CXX -std=c++20 -pthread "$PORT_DIR/checks/runtime.cc" "$@" -o "$output" \
    -L"$PREFIX/lib" -specs="$PREFIX/lib/private-libstdc++.specs" -Wl,-Bsymbolic-functions
$READELF -d "$output" >dynamic
if grep libstdc++ dynamic; then exit 1; fi
grep libgcc_s.so.1 dynamic
$NM --defined-only "$PREFIX/lib/libstdc++.a" | awk '$2 == "T" { print $3 }' >library-functions
[ -s library-functions ]
