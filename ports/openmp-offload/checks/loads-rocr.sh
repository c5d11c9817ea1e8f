# shellcheck shell=sh
# libomptarget opens the HSA library only if it has the AMDGPU plugin, and that plugin accepts the program's image.
set -eu

status=0
OMP_TARGET_OFFLOAD=MANDATORY LD_DEBUG=files,bindings LD_DEBUG_OUTPUT=loader "$RUNNER" ./scalar >said 2>&1 || status=$?
cat said
cat loader.* >loaded
grep "calling init: $PREFIX/lib/libomptarget.so" loaded
if ! grep "calling init: $PREFIX/lib/libhsa-runtime64.so" loaded; then
    echo "this ROCr was not loaded: the AMDGPU plugin is missing, or refuses the image"
    exit 1
fi
grep "to $PREFIX/lib/libhsa-runtime64.so.*hsa_queue_create" loaded

# Without a driver, the host must not stand in unnoticed.
if [ ! -e /dev/kfd ]; then
    [ "$status" != 0 ]
    grep 'offloading is mandatory' said
fi

"$RUNNER" "$PREFIX/bin/llvm-offload-device-info" >devices
grep 'Virtual Host Device' devices
