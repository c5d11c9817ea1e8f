#!/bin/sh
# Copies a CPython for the target into $PREFIX, with the libraries that it needs beyond the C library.
set -eu
python=python3.13
sysroot=$($CC -print-sysroot)
from=${OPT_FROM:-${sysroot%/}/usr}
multiarch=loongarch64-linux-gnu
# Not `lib`, where the ports that depend on this one would find them and link to them.
private=$PREFIX/lib/cpython
library=$PREFIX/lib/$python

fail() {
    echo "error: $1; name a CPython 3.13 for LoongArch with --set cpython.from=PREFIX" >&2
    exit 1
}

carry() {
    case $1 in libc.so.* | libm.so.* | libdl.so.* | libpthread.so.* | librt.so.* | libutil.so.* | libgcc_s.so.* | ld*.so.*) return ;; esac
    [ ! -e "$private/$1" ] || return 0
    for file in "$from/lib/$multiarch/$1" "$from/lib64/$1" "$from/lib/$1" "$($CC -print-file-name="$1")"; do
        if $READELF -h "$file" 2>/dev/null | grep -q LoongArch; then
            install -m 644 "$file" "$private/$1"
            carry_for "$private/$1"
            return
        fi
    done
    fail "there is no $1 for the target in $from"
}

carry_for() {
    for name in $($READELF -d "$@" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p' | sort -u); do carry "$name"; done
}

[ -f "$from/lib/$python/os.py" ] || fail "there is no $from/lib/$python"
mkdir -p "$PREFIX/bin" "$PREFIX/include" "$PREFIX/lib/python3" "$private" "$library/lib-dynload"
tar -C "$from/lib/$python" -ch --exclude=__pycache__ --exclude='./config-*' --exclude=./test --exclude=./lib-dynload \
    --exclude=./site-packages --exclude=./sitecustomize.py --exclude=./EXTERNALLY-MANAGED --exclude='*.whl' \
    --exclude='*x86_64*' --exclude='*aarch64*' . | tar -C "$library" -x
for module in "$from/lib/$python"/lib-dynload/*loongarch64*.so; do
    # Tk and the tests are separate packages, whose libraries need not be there.
    case ${module##*/} in _tkinter* | _test* | xx* | _xx*) ;; *) cp "$module" "$library/lib-dynload" ;; esac
done
cp -RL "$from/include/$python" "$PREFIX/include"
# Debian's own pyconfig.h only points to this one.
[ ! -d "$from/include/$multiarch/$python" ] || cp "$from/include/$multiarch/$python/pyconfig.h" "$PREFIX/include/$python"
carry "lib$python.so.1.0"
carry_for "$library"/lib-dynload/*.so

# Unlike a RUNPATH, an RPATH also serves the modules that the program loads.
# shellcheck disable=SC2016 # it is for the loader
$CC -I"$PREFIX/include/$python" "$PORT_DIR/main.c" "$private/lib$python.so.1.0" -o "$PREFIX/bin/$python" \
    -Wl,-rpath-link,"$private" -Wl,--disable-new-dtags,-rpath,'$ORIGIN/../lib/cpython'
ln -s "$python" "$PREFIX/bin/python3"

find site-packages -name '*.exe' -delete
cp -R site-packages "$library"
# Debian's Python looks here instead.
ln -s "../$python/site-packages" "$PREFIX/lib/python3/dist-packages"

# Without bytecode each start would compile the library again, which takes many seconds on an emulator.
set -- "/usr/bin/$python"
[ -x "$1" ] || set -- "$RUNNER" "$PREFIX/bin/$python"
PYTHONHASHSEED=0 "$@" -m compileall -q --invalidation-mode unchecked-hash -s "$PREFIX" "$library"
