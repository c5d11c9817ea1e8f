#!/bin/sh
# GCC's own Makefile needs the tree of a whole compiler build. All that it takes from there is in `headers`.
set -eu
mkdir -p headers "$PREFIX/lib"
touch headers/coretypes.h headers/libgcc_tm.h headers/auto-target.h headers/md-unwind-def.h
printf '%s\n' '#define USED_FOR_TARGET' '#include <stdbool.h>' '#include "ansidecl.h"' >headers/tconfig.h
printf '#define %s\n' HAVE_LD_EH_FRAME_HDR USE_EH_FRAME_HDR TARGET_DL_ITERATE_PHDR 'FIRST_PSEUDO_REGISTER 74' \
    'DWARF_REG_TO_UNWIND_COLUMN(r) (r)' >headers/tm.h
cp libgcc/gthr-posix.h headers/gthr-default.h
cp libgcc/unwind-generic.h headers/unwind.h
cp libgcc/config/loongarch/linux-unwind.h headers/md-unwind-support.h

case $LOONGSMITH_SYSTEM in
old-world) echo '#define LOONGARCH_OLD_WORLD' >>headers/tm.h ;;
static) echo '#define LOONGARCH_BOTH_WORLDS' >>headers/tm.h ;;
esac

compile() {
    for name in dw2 dw2-fde-dip c; do
        $CC -fexceptions -fbuilding-libgcc -DIN_GCC -DIN_LIBGCC2 -D_GNU_SOURCE -Iheaders -Ilibgcc -Igcc -Iinclude "$@" \
            -c "libgcc/unwind-$name.c"
    done
}

compile -fvisibility=hidden -DHIDE_EXPORTS
$AR rcsD "$PREFIX/lib/libgcc_eh.a" unwind-*.o
# Rust asks for the unwinder by this name when it links statically.
echo 'GROUP(-lgcc_eh -lgcc)' >"$PREFIX/lib/libunwind.a"

case $LOONGSMITH_SYSTEM in
musl | static)
    # Alpine has no libgcc_s until it is asked for. musl lists the loaded files itself, so each may have its own copy.
    cp "$PREFIX/lib/libunwind.a" "$PREFIX/lib/libgcc_s.so"
    ;;
*)
    # Every glibc system has this library, and glibc loads it to cancel a thread. Only its oldest symbols are offered.
    compile
    $CC -shared -nodefaultlibs -Wl,-soname,libgcc_s.so.1,-z,defs,--version-script="$PORT_DIR/versions.map" unwind-*.o \
        -lc -lgcc -o "$PREFIX/lib/libgcc_s.so.1"
    install -D -t "$PREFIX/runtime/lib64" "$PREFIX/lib/libgcc_s.so.1"
    echo 'GROUP(libgcc_s.so.1 -lgcc)' >"$PREFIX/lib/libgcc_s.so"
    ;;
esac
