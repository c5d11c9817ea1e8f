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
cp -R "$PORT_DIR/examples" "$PORT_DIR/refuse-miscompiled.sh" "$own"

# These libraries were optimised as if for version 5, which marks functions as not needing the queue's address. Under
# version 4 gfx8 finds its apertures there, and callers would no longer pass it. The final link works the mark out again.
# The wrappers link these copies. A release also has the originals, as files of llvm-offload.
device=$PREFIX/lib/amdgcn-amd-amdhsa
mkdir "$device/unmarked"
for bitcode in libomptarget-amdgpu.bc stdio.bc; do
    llvm-dis-22 <"$device/$bitcode" >text.ll
    sed '/^attributes #/s/ "amdgpu-no-queue-ptr"//' text.ll | llvm-as-22 -o "$bitcode"
done
llvm-ar-22 rcsD "$device/unmarked/libompdevice.a" libomptarget-amdgpu.bc
mv stdio.bc "$device/unmarked"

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
