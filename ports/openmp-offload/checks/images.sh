# shellcheck shell=sh
# Compiles the examples through the wrappers, and writes what their GPU images are like to `verdicts`.
set -eu

examples=$PREFIX/share/openmp-offload/examples

# verdict NAME COMMAND...
verdict() {
    name=$1
    shift
    if "$@"; then echo "pass $name"; else echo "fail $name"; fi >>verdicts
}

# extract PROGRAM GPU
extract() {
    llvm-objcopy-22 --dump-section ".llvm.offloading=$1.images" "$1" "$1.copy" &&
        /usr/lib/llvm-22/bin/llvm-offload-binary "$1.images" "--image=file=$1.$2,arch=$2"
}

# is_sound PROGRAM GPU VERSION: ELF's ABI version 2 is code object version 4.
is_sound() {
    extract "$1" "$2" && llvm-readelf-22 --file-header --notes "$1.$2" >header &&
        grep -q "ABI Version: *$(($3 - 2))\$" header && grep -q "amdhsa.target:.*-$2\$" header &&
        python3 "$PORT_DIR/checks/arguments.py" "$1.$2" >&2
}

# is_caught PROGRAM WORDS
is_caught() {
    extract "$1" gfx803 && ! python3 "$PORT_DIR/checks/arguments.py" "$1.gfx803" >reads 2>complaint &&
        grep "$2" complaint >&2
}

version_of() {
    case " $OPT_COV4_GPUS " in
    *" $1 "*) echo 4 ;;
    *) echo 5 ;;
    esac
}

for flag in -gline-tables-only -O2; do
    for example in scalar reduction; do
        for gpu in $OPT_GPUS; do
            "$PREFIX/bin/clang-$gpu-openmp" "$flag" "$examples/$example.c" -o "$example$flag"
            verdict "$example $flag $gpu" is_sound "$example$flag" "$gpu" "$(version_of "$gpu")"
        done
    done
done

# All the GPUs of the build, and two by name, compiled and linked in separate steps.
clang=$PREFIX/bin/clang-amdgpu-openmp
"$clang" -O2 "$examples/scalar.c" -o all
for gpu in $OPT_GPUS; do
    verdict "all $gpu" is_sound all "$gpu" "$(version_of "$gpu")"
done
"$clang" -O2 -Werror --offload-arch=gfx803,gfx906 -c "$examples/reduction.c" -o two.o
"$clang" -O2 -Werror --offload-arch=gfx803,gfx906 two.o -o two
for gpu in gfx803 gfx906; do
    verdict "two $gpu" is_sound two "$gpu" "$(version_of "$gpu")"
done

"$clang" --offload-arch=gfx803 -mcode-object-version=5 "$examples/reduction.c" -o five
verdict "version 5 on gfx803" is_sound five gfx803 5

# The scan must see version 5's group size and private aperture being read from version 4's arguments.
"$clang" --offload-arch=gfx803 -mcode-object-version=4 -DOFFSET=12 "$PORT_DIR/checks/wrong-layout.c" -o inside
verdict "a wrong read is seen" is_caught inside 'a piece of hidden_global_offset_y'
"$clang" --offload-arch=gfx803 -mcode-object-version=4 -DOFFSET=192 -O2 "$PORT_DIR/checks/wrong-layout.c" -o beyond
verdict "a read beyond the end is seen" is_caught beyond 'does not declare'
