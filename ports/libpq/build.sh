#!/bin/sh
# Builds libpq, and the pg_config by which its users find it.
set -eu
# Its Makefiles take this for compiler flags.
unset PROFILE
sh configure --build="$(sh config/config.guess)" --host="$($CC -dumpmachine)" --prefix="$PREFIX" --with-ssl=openssl \
    --without-readline --without-icu --without-zlib --disable-rpath --with-system-tzdata=/usr/share/zoneinfo \
    CFLAGS=-O2 LIBS='-ldl -pthread'
make -s -j"$JOBS" -C src/interfaces/libpq submake-libpgport
# Not `all`, which refuses a library that refers to `exit`, as OpenSSL's archive does.
make -s -j"$JOBS" -C src/interfaces/libpq install-lib-shared
make -s -j"$JOBS" -C src/bin/pg_config install
mkdir -p "$PREFIX/include/libpq"
cp src/interfaces/libpq/libpq-fe.h src/interfaces/libpq/libpq-events.h src/include/postgres_ext.h src/include/pg_config*.h "$PREFIX/include"
cp src/include/libpq/libpq-fs.h "$PREFIX/include/libpq"
