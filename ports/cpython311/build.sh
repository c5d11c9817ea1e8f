#!/bin/sh
# Builds CPython 3.11. Its libraries are linked into its modules.
set -eu
python=python3.11
library=$PREFIX/lib/$python

[ "$LOONGSMITH_SYSTEM" != static ] || {
    echo 'error: a static Python could load no extension; choose another --system' >&2
    exit 1
}
host=$($CC -dumpmachine)
# This release predates LoongArch's triplet, which is in each extension's name on the distributions.
sed -i "s/^# *error unknown platform triplet/$host/" source/configure
mkdir target
cd target
../source/configure --build="$(../source/config.guess)" --host="$host" --prefix="$PREFIX" --with-build-python="$SRC/host/python" \
    ac_cv_file__dev_ptmx=yes ac_cv_file__dev_ptc=no ac_cv_buggy_getaddrinfo=no --enable-ipv6 --with-computed-gotos \
    --with-ensurepip=no --disable-test-modules --without-static-libpython --with-openssl="$DEP_OPENSSL" \
    OPT='-DNDEBUG -O2' LIBS='-lm -pthread' LIBSQLITE3_LIBS='-lsqlite3 -lm' CPPFLAGS="-I$DEP_LIBFFI/include" LDFLAGS="-L$DEP_LIBFFI/lib"
# setup.py would find the build root's libraries.
printf '%s\n' '*disabled*' '_crypt _curses _curses_panel _dbm _gdbm _tkinter _uuid nis readline' >Modules/Setup.local
make -s Makefile
make -s -j"$JOBS"
make -s COMPILEALL_OPTS=--help PYTHON_FOR_BUILD=: libinstall >/dev/null
make -s inclinstall libainstall sharedinstall bininstall >/dev/null

# setup.py leaves a module out, and goes on, when it misses a library.
for module in zlib _bz2 _lzma _ssl _hashlib _ctypes _sqlite3; do
    ls "$library/lib-dynload/$module.cpython-311-$host.so"
done
find "$PREFIX/bin" ! -type d ! -name python3 ! -name $python -delete
rm -rf "$PREFIX/share" "$PREFIX/lib/pkgconfig" "$library"/config-*/*.o "$library/idlelib" "$library/tkinter" "$library/turtledemo" \
    "$library/ensurepip/_bundled" "$library/lib2to3/tests"

find ../site-packages -name '*.exe' -delete
cp -R ../site-packages "$library"
# Without bytecode each start would compile the library again, which takes many seconds on an emulator.
PYTHONHASHSEED=0 "$PREFIX/libexec/host-python" -B -m compileall -q -f --invalidation-mode unchecked-hash -s "$PREFIX" "$library"
