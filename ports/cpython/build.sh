#!/bin/sh
# Builds CPython for a system that has none of this version. Its libraries are linked into its modules.
set -eu
python=python3.13
library=$PREFIX/lib/$python

[ "$LOONGSMITH_SYSTEM" != static ] || {
    echo 'error: a static Python could load no extension; choose another --system' >&2
    exit 1
}
host=$($CC -dumpmachine)
cd source
# The first two are files of the target, which a cross build cannot look for.
./configure --build="$(./config.guess)" --host="$host" --prefix="$PREFIX" --with-build-python="/usr/bin/$python" \
    ac_cv_file__dev_ptmx=yes ac_cv_file__dev_ptc=no ac_cv_buggy_getaddrinfo=no --enable-ipv6 --with-computed-gotos \
    --with-ensurepip=no --disable-test-modules --without-static-libpython --with-openssl="$DEP_OPENSSL" \
    OPT='-DNDEBUG -O2' LIBSQLITE3_LIBS='-lsqlite3 -lm'
make -s -j"$JOBS"
make -s COMPILEALL_OPTS=--help commoninstall bininstall >/dev/null

# configure leaves a module out, and goes on, when it misses a library.
for module in zlib _bz2 _lzma _ssl _hashlib _ctypes _sqlite3; do
    ls "$library/lib-dynload/$module".cpython-*.so
done
find "$PREFIX/bin" ! -type d ! -name python3 ! -name $python -delete
find "$library" -name __pycache__ -prune -exec rm -r {} +
rm -rf "$PREFIX/share" "$PREFIX/lib/pkgconfig" "$library"/config-*/*.o "$library/idlelib" "$library/tkinter" "$library/turtledemo" \
    "$library/ensurepip/_bundled"

find ../site-packages -name '*.exe' -delete
cp -R ../site-packages "$library"
# Without bytecode each start would compile the library again, which takes many seconds on an emulator.
PYTHONHASHSEED=0 "/usr/bin/$python" -m compileall -q -j "$JOBS" --invalidation-mode unchecked-hash -s "$PREFIX" "$library"
