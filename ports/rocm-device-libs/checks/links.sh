# shellcheck shell=sh
# Each GPU's code object must link with nothing left undefined. The kernel uses two patched builtins.
set -eu

cat >kernel.cl <<'END'
uint __ockl_lerp_u32(uint, uint, uint);
uint __ockl_sad_u32(uint, uint, uint);
kernel void mix_all(global double *x, global uint *n) {
    size_t i = get_global_id(0);
    x[i] = exp(sin(x[i])) + __ockl_lerp_u32(n[0], n[1], n[2]) + __ockl_sad_u32(n[0], n[1], n[2]);
}
END
for target in gfx803:4 gfx803:5 gfx906:5; do
    clang-22 --target=amdgcn-amd-amdhsa "-mcpu=${target%:*}" "-mcode-object-version=${target#*:}" -O2 \
        "--rocm-device-lib-path=$PREFIX/amdgcn/bitcode" -Wl,--no-undefined kernel.cl -o kernel
    llvm-objdump-22 -d kernel >code
    grep -q v_lerp_u8 code
    echo "pass $target" >>linked
done
