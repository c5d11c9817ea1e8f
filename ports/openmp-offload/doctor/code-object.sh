#!/bin/sh
# libomptarget passes over an image of a version that it does not know, without a word. To tell that from its other
# reasons for having no device, the same images are offered again with only their version changed.
set -eu
say() { printf '%s\n' "$*" >>"$FINDINGS"; }
field() { sed -n "s/^$1 //p" "$2"; }
export OMP_TARGET_OFFLOAD=MANDATORY

"$RUNNER" ./image relabelled >as-built
versions=$(field version as-built | sort -u | paste -sd / -)
runtime=$(field runtime as-built)
accepted=$(field devices as-built)
wanted=$(echo "$GPUS" | wc -w)
if [ -z "$versions" ]; then
    say "error the wrapper puts no AMDGPU code object into a program"
    exit 1
fi
say "note the wrapper makes code object version $versions"
say "note $runtime accepts it for $accepted of $wanted GPUs"
if ! cmp -s "$runtime" "$PREFIX/lib/libomptarget.so"; then
    say "error another libomptarget loads in the place of this stack's"
    say "help put $PREFIX/lib first in LD_LIBRARY_PATH"
    exit 1
fi
[ "$accepted" -eq 0 ] || [ "$accepted" -lt "$wanted" ] || exit 0

chmod +x relabelled
"$RUNNER" ./relabelled >as-5
if [ "$(field devices as-5)" -gt "$accepted" ]; then
    say "error libomptarget refuses code object version $versions, and takes the same image as version 5"
    say "help build llvm-offload with its patch that accepts version 4, or take the GPU out of \`cov4-gpus\`"
    exit 1
fi
say "skip it refuses version 5 too, so the cause is not the version"
