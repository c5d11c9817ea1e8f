#!/bin/sh
# A cross build needs an interpreter of its own version, which Debian no longer has. It later compiles wheels' bytecode.
set -eu
mkdir host
cd host
../source/configure --quiet --prefix="$PREFIX" --with-ensurepip=no --disable-test-modules OPT='-DNDEBUG -O1'
# One file, with the modules that setup.py and compileall import.
cat >Modules/Setup.local <<'END'
*static*
_posixsubprocess _posixsubprocess.c
_random _randommodule.c
_sha512 sha512module.c
_struct _struct.c
fcntl fcntlmodule.c
math mathmodule.c
select selectmodule.c
unicodedata unicodedata.c
END
make -s Makefile
make -s -j"$JOBS" python pybuilddir.txt
install -D -s python "$PREFIX/libexec/host-python"
