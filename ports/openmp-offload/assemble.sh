# shellcheck shell=sh
# Gathers the stack in one prefix, which is its own ROCm installation, and writes the wrappers.
set -eu

if [ -z "$OPT_GPUS" ]; then
    echo "error: the list of GPUs is empty: name one in \`--set gpus=\` or AMDGPU_ARCHES" >&2
    exit 1
fi

own=$PREFIX/share/openmp-offload
mkdir -p "$PREFIX/lib" "$PREFIX/include" "$own/cross"
cp -RP "$DEP_ROCM_DEVICE_LIBS/amdgcn" "$DEP_LLVM_OFFLOAD/bin" "$DEP_LLVM_OFFLOAD/lib" "$PREFIX"
cp -P "$DEP_ROCR"/lib/libhsa-runtime64.so* "$PREFIX/lib"
cp -RP "$DEP_ROCR/include/hsa" "$PREFIX/include"
cp -R "$PORT_DIR/examples" "$own"

# Debian's libomp-22-dev, which has this name for the library, cannot be installed for two architectures.
echo 'INPUT(libomp.so.5)' >"$own/cross/libomp.so"

cat >"$own/settings" <<END
gpus='$OPT_GPUS'
cov4='$OPT_COV4_GPUS'
flags='$LOONGSMITH_PROFILE_FLAGS'
END

install -m 755 "$PORT_DIR/clang-amdgpu-openmp.sh" "$PREFIX/bin/clang-amdgpu-openmp"
for gpu in $OPT_GPUS; do
    cat >"$PREFIX/bin/clang-$gpu-openmp" <<END
#!/bin/sh
self=\$(readlink -f -- "\$0")
exec "\${self%/*}/clang-amdgpu-openmp" --offload-arch=$gpu "\$@"
END
    chmod 755 "$PREFIX/bin/clang-$gpu-openmp"
done
