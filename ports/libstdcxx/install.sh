#!/bin/sh
# install.sh ARCHIVE: installs the runtime, a shared library made of it, and what links dependents with them.
set -eu
library=libstdc++-loongsmith.so.15
install -D -m 644 -t "$PREFIX/lib" "$1" "$PORT_DIR/private-libstdc++.specs" "$PORT_DIR/link.sh"
[ "$LOONGSMITH_SYSTEM" != static ] || exit 0

# The loader unifies GNU_UNIQUE symbols by name alone. The locale facets' ids would be shared with the system's runtime.
$NM --defined-only "$1" 2>/dev/null | awk '$2 == "u" { print $3 }' | sort -u >/tmp/unique
$OBJCOPY --weaken-symbols=/tmp/unique "$1" /tmp/weak.a

# With a version of its own, no reference to this runtime binds to the system's, nor the other way round.
echo 'LOONGSMITH_CXX_15 { global: *; };' >/tmp/version.map
# Its own calls stay inside it, except those of `new` and `delete`, which a program may replace.
$CC -shared -o "$PREFIX/lib/$library" -Wl,-soname,$library,--version-script=/tmp/version.map,-z,defs,--strip-debug \
    -Wl,-Bsymbolic-functions,--dynamic-list-cpp-new -Wl,--whole-archive /tmp/weak.a -Wl,--no-whole-archive \
    -shared-libgcc -pthread -lm
if $READELF --wide --dyn-syms "$PREFIX/lib/$library" | grep -m 1 UNIQUE; then
    echo 'error: objcopy left GNU_UNIQUE symbols; use binutils 2.39 or later' >&2
    exit 1
fi
