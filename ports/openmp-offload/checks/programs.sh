# shellcheck shell=sh
# Compiles each program for on-model.sh: with GCC and no OpenMP for the CPU, and in three ways for the GPU.
set -eu

for source in "$PORT_DIR"/checks/programs/*.c; do
    name=$(basename "$source" .c)
    $CC -ffp-contract=off "$source" -lm -o "$name.host"
    for variant in v4-O0 v4-O2 v5-O2; do
        version=${variant%-*}
        if "$PREFIX/bin/clang-amdgpu-openmp" --offload-arch=gfx803 "-mcode-object-version=${version#v}" "-${variant#*-}" \
            -ffp-contract=off "$source" -lm -o "$name.$variant" 2>complaint; then
            # `cargo xtask ports offload-model` holds the model's decoder against these.
            llvm-objcopy-22 --dump-section .llvm.offloading=images "$name.$variant" copy
            /usr/lib/llvm-22/bin/llvm-offload-binary images --image=file=image,arch=gfx803
            llvm-objdump-22 -d image >"$name.$variant.listing"
        else
            # Clang miscompiles this one, and the wrapper must say so.
            cat complaint
            [ "$name.$variant" = calls.v5-O2 ]
            [ ! -e "$name.$variant" ]
            grep -q 'in ends:.*0xc0' complaint
            echo "pass $name.$variant is refused" >>"$RESULTS"
        fi
    done
done
