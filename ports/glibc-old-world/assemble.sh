#!/bin/sh
# Programs link against stubs that have only the symbols of `symbols.txt`, and run on the glibc in `installed`.
set -eu
sysroot=$PREFIX/sysroot runtime=$PREFIX/runtime
mkdir -p "$sysroot/lib64" "$sysroot/usr/lib64" "$runtime/usr/lib64"

cp -R installed/usr/include "$sysroot/usr"
(
    cd "$sysroot/usr/include"
    # Sources choose by these. glibc 2.28 also cannot be asked for the size of a stack.
    sed -i -e '/define.__GLIBC_MINOR__/s/36/28/' -e '/define __USE_DYNAMIC_STACK_SIZE/d' features.h
    rm sys/single_threaded.h
    sed -i '/^struct dl_find_object$/,/^int _dl_find_object/d; /dl_find_object\.h/d' dlfcn.h
    rm bits/dl_find_object.h
)

# glibc 2.28 keeps these two only for old programs. A new one takes pthread_atfork from libc_nonshared.a.
grep -Ev ' (pthread_atfork|___brk_addr) ' "$PORT_DIR/symbols.txt" >linkable

# library NAME SONAME OUTPUT MODE [ARGUMENT...]
library() {
    gawk -v library="$1" -v mode="$4" -f "$PORT_DIR/stubs.awk" libc-symbols linkable
    soname=$2 output=$3
    shift 4
    $CC -shared -nostdlib stubs.s -Wl,-soname,"$soname",--version-script=stubs.map "$@" -o "$output"
}

$NM -D --defined-only installed/lib64/libc.so.6 >libc-symbols
for pair in c:libc.so.6 m:libm.so.6 pthread:libpthread.so.0 dl:libdl.so.2 rt:librt.so.1 util:libutil.so.1 \
    resolv:libresolv.so.2 ld:ld.so.1; do
    library "${pair%:*}" "${pair#*:}" "$sysroot/lib64/${pair#*:}" stub
    case $pair in c:* | ld:*) ;; *) ln -s "../../lib64/${pair#*:}" "$sysroot/usr/lib64/lib${pair%:*}.so" ;; esac
done
# Sources that were written for glibc 2.34 or later name none of these.
echo 'GROUP(/lib64/libc.so.6 /usr/lib64/libc_nonshared.a' \
    'AS_NEEDED(/lib64/libpthread.so.0 /lib64/libdl.so.2 /lib64/librt.so.1 /lib64/libutil.so.1 /lib64/ld.so.1))' \
    >"$sysroot/usr/lib64/libc.so"

cp installed/usr/lib64/*crt?.o installed/usr/lib64/libc_nonshared.a "$sysroot/usr/lib64"
rm "$sysroot/usr/lib64/Mcrt1.o" "$sysroot/usr/lib64/gcrt1.o"
for part in START stat fstat lstat fstatat mknod mknodat; do
    $CC -c -fvisibility=hidden -isystem "$sysroot/usr/include" -DPART_$part "$PORT_DIR/nonshared.c" -o "old-$part.o"
done
$AR rsD "$sysroot/usr/lib64/libc_nonshared.a" old-*.o

cp -R installed/lib64 "$runtime"
cp -R installed/usr/lib64/gconv "$runtime/usr/lib64"
rm -f "$runtime/lib64/libmemusage.so" "$runtime/lib64/libpcprofile.so"
# The old libpthread has the versions of MIPS's, which this glibc lacks.
library pthread libpthread.so.0 "$runtime/lib64/libpthread.so.0" forward installed/lib64/libc.so.6

# What links must also run.
versioned() { $NM -D --defined-only "$@" | gawk '$3 ~ /@/ { sub(/@@/, "@", $3); print $3 }' | LC_ALL=C sort -u; }
versioned "$runtime"/lib64/*.so.* >present
if versioned "$sysroot"/lib64/* | LC_ALL=C comm -23 - present | grep .; then
    echo "error: the stubs have these symbols, and the glibc to run on lacks them" >&2
    exit 1
fi
