#!/bin/sh
# Compares x86-64 builds with and without the patches, and writes the verdicts to `results`.
#
# Two whole builds would cost more than the rest of the checks. The same preprocessed text with the
# same flags gives the same code, so every file is preprocessed, and those whose text differs are
# compiled, along with the ones that hold the architecture's own code.
set -eu
cd "$CHECK_DIR"
: >results
: >faults

case $($CC_FOR_BUILD -dumpmachine) in
x86_64-*) ;;
*)
    echo "skip x86-64-code" >results
    echo "not checked: the build machine's compiler is not for x86-64" >faults
    exit
    ;;
esac

mkdir patched
tar -C "$SRC" -c --exclude=build --exclude='build-*' --exclude=__pycache__ . | tar -C patched -x
chmod -R u+w patched
cp -R patched original
printf '%s\n' "$PORT_DIR"/patches/*.patch | sort -r | while read -r file; do
    patch -d original -p1 --reverse --force --fuzz=0 --silent <"$file"
done

# upstream_make TREE ARGUMENT...
upstream_make() {
    folder=$1/ports/unix
    shift
    MICROPY_GIT_TAG=v0 make -s --no-print-directory -j"$JOBS" -C "$folder" \
        -f Makefile -f "$PORT_DIR/checks/x86-64.mk" CROSS_COMPILE= CC="$CC_FOR_BUILD" BUILD=out \
        ECHO=@: "$@"
}

# Without what needs a submodule or a library.
build() {
    upstream_make "$@" MICROPY_PY_BTREE=0 MICROPY_PY_SSL=0 MICROPY_PY_FFI=0 FROZEN_MANIFEST=
}

# same NAME FILE FILE
same() {
    if cmp "$2" "$3" >>faults 2>&1; then echo "pass $1"; else echo "fail $1"; fi >>results
}

for tree in original patched; do
    upstream_make $tree settings >$tree.settings
    build $tree TEXT=1 objects
done
same default-flags-and-objects original.settings patched.settings

before=original/ports/unix/out
after=patched/ports/unix/out
own='py/nlr.o py/nlrx64.o shared/runtime/gchelper_generic.o extmod/modplatform.o'
differing=
for object in $(cd $before && find . -name '*.o'); do
    cmp -s "$before/$object" "$after/$object" || differing="$differing ${object#./}"
done

# shellcheck disable=SC2086
for object in $(printf '%s\n' $own $differing | sort -u); do
    rm -f "$before/$object" "$after/$object"
    build original "out/$object"
    build patched "out/$object"
    same "$object" "$before/$object" "$after/$object"
done

# The one new object must add nothing to the program.
echo >empty.c
$CC_FOR_BUILD -g0 -c empty.c
rm $after/py/nlrloong64.o
build patched out/py/nlrloong64.o
size empty.o | cut -f 1-3 >empty.size
size $after/py/nlrloong64.o | cut -f 1-3 >new.size
same py/nlrloong64.o-is-empty empty.size new.size

rm -rf original patched
