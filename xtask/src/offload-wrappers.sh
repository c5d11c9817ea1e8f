#!/bin/bash
# usage: offload-wrappers.sh LOONGSMITH LOONGARCH-CLANG, in an empty directory, with OMP_AMDGPU_WORKSPACE set
set -eux
loongsmith=$1 clang=$2

# holds PROGRAM GPU VERSION
holds() {
    "$loongsmith" audit "$1" >audited
    grep "GPU image: $2, code object version $3" audited
}

AMDGPU_ARCHES='gfx803;gfx906' AMDGPU_COV4_ARCHES=gfx803 "$loongsmith" release openmp-offload --out made --skip-checks
examples=$PWD/made/share/openmp-offload/examples
(
    # shellcheck source=/dev/null
    source "$OMP_AMDGPU_WORKSPACE/env.sh"
    [ "$LIBOMPTARGET_AMDGPU_HSA_QUEUE_SIZE" = 64 ]
    clang-gfx803-openmp -gline-tables-only "$examples/reduction.c" -o reduction
    clang-amdgpu-openmp -O2 "$examples/scalar.c" -o both
)
holds reduction gfx803 4
holds both gfx803 4
holds both gfx906 5

mkdir '发布, moved'
tar -C made -cf - . | tar -C '发布, moved' -xf -
rm -r made
"$loongsmith" verify '发布, moved'
cat >native.sh <<'END'
#!/bin/bash
set -eu
# Its packages are not installed at /, where it would find libomp.so by itself.
export OMP_AMDGPU_CLANG=$1 LIBRARY_PATH=${1%/llvm-22/*}/loongarch64-linux-gnu
"$1" --version | grep 'Target: loongarch64'
unset LD_LIBRARY_PATH
source '发布, moved/env.sh'
[ "$(command -v clang-gfx803-openmp)" = "$PWD/发布, moved/bin/clang-gfx803-openmp" ]
clang-gfx803-openmp -O2 "$ROCM_PATH/share/openmp-offload/examples/scalar.c" -o native
LD_DEBUG=files ./native 2>loaded
grep "calling init: $ROCM_PATH/lib/libhsa-runtime64.so" loaded
END
chmod +x native.sh
"$loongsmith" run --with openmp-offload -- ./native.sh "$clang"
holds native gfx803 4
