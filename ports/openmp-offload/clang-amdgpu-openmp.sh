#!/bin/sh
# Clang 22, set up to offload OpenMP from LoongArch to AMD GPUs with the libraries beside this script.
set -euf

fail() {
    printf '%s: error: %s\n' "${0##*/}" "$1" >&2
    exit 1
}

prefix=$(readlink -f -- "$0")
prefix=${prefix%/*/*}
gpus='' cov4='' flags=''
# shellcheck source=/dev/null
. "$prefix/share/openmp-offload/settings"

# Another version could not read the bitcode, or would call another runtime.
clang=${OMP_AMDGPU_CLANG:-$(command -v clang-22 || echo clang)}
about=$("$clang" --version 2>/dev/null) ||
    fail "cannot run \`$clang\`: install clang 22, or name it in OMP_AMDGPU_CLANG"
case $about in
*'clang version 22.'*) ;;
*) fail "\`$clang\` is not clang 22, which these libraries are for: install it, or name it in OMP_AMDGPU_CLANG" ;;
esac
clang=$(readlink -f -- "$(command -v "$clang")")
for tool in clang-linker-wrapper:clang-tools-22 ld.lld:lld-22 llvm-offload-binary:llvm-22; do
    [ -x "${clang%/*}/${tool%:*}" ] || command -v "${tool%:*}" >/dev/null ||
        fail "\`$clang\` has no ${tool%:*}: on Debian, install ${tool#*:}"
done

# The user's own choice of devices replaces the list.
chosen='' targets='' forced='' level=-O0 pretends=''
for argument; do
    case $argument in
    --offload-arch=*) chosen="$chosen $(printf %s "${argument#*=}" | tr , ' ')" ;;
    -fopenmp-targets=*amdgcn*) ;;
    -fopenmp-targets=*) targets=1 ;;
    -mcode-object-version=*) forced=${argument#*=} ;;
    -O*) level=$argument ;;
    -###) pretends=1 ;;
    esac
done
[ -z "$chosen$targets" ] || gpus=''

# Ours go in front, so that the user's flags win.
set -- --end-no-unused-arguments "$@"
for gpu in $gpus; do
    set -- "--offload-arch=$gpu" "$@"
done
for gpu in $gpus $chosen; do
    case " $cov4 " in
    *" ${gpu%%:*} "*) version=4 ;;
    *) version=5 ;;
    esac
    case $gpu in
    native) fail "\`--offload-arch=native\` hides the GPU, which decides the code object version: name it, as in gfx803" ;;
    # These exist only from version 6 on, which is clang's default.
    *-generic*) ;;
    *) set -- "-Xarch_$gpu" "-mcode-object-version=$version" "$@" ;;
    esac
    # These GPUs find their apertures in version 5's implicit arguments. Outside a kernel, clang 22 looks at address 0.
    case $gpu,${forced:-$version} in
    gfx[78]*,[56])
        [ "$level" = -O0 ] || continue
        echo "${0##*/}: warning: on $gpu, clang 22 miscompiles device functions that are not inlined unless the code object version is 4, so device code is always optimised" >&2
        set -- "$@" --start-no-unused-arguments -Xarch_device -O2 --end-no-unused-arguments
        ;;
    esac
done
for flag in $flags; do
    set -- -Xarch_host "$flag" "$@"
done
case $about in
*'Target: loongarch64'*) ;;
*) set -- --target=loongarch64-linux-gnu "-L$prefix/share/openmp-offload/cross" "$@" ;;
esac

# m0 bounds LDS on gfx7 and gfx8, and merging drops a write to it that follows a call, which may have changed it. A link
# takes in whatever GPUs its objects are for, so neither that cure nor the search below goes by the list.
set -- --start-no-unused-arguments -fopenmp -fuse-ld=lld "-L$prefix/lib" \
    "--rocm-path=$prefix" "--rocm-device-lib-path=$prefix/amdgcn/bitcode" \
    -Xoffload-linker-amdgcn-amd-amdhsa -plugin-opt=-amdgpu-enable-merge-m0=false \
    -Xoffload-linker-amdgcn-amd-amdhsa "-L$prefix/lib/amdgcn-amd-amdhsa/unmarked" \
    -Xoffload-linker-amdgcn-amd-amdhsa "$prefix/lib/amdgcn-amd-amdhsa/unmarked/stdio.bc" "$@"

# Only clang knows all the ways to say whether it links, and where to.
link=$("$clang" -### "$@" 2>&1 </dev/null | LC_ALL=C grep -a '^ "[^"]*/clang-linker-wrapper[^"/]*" ' || :)
if [ -z "$link" ] || [ -n "$pretends" ]; then
    exec "$clang" "$@"
fi
output=$(printf '%s\n' "$link" | LC_ALL=C sed -En 's/.*" "-o" "(([^"\\]|\\.)*)".*/\1/p' | LC_ALL=C sed -E 's/\\(.)/\1/g')
case $output in /*) ;; *) output=./$output ;; esac

"$clang" "$@"
[ "$output" != /dev/null ] || exit 0
[ -f "$output" ] || fail "cannot read back \`$output\` to look for miscompiled code: link to a plain file"
PATH=${clang%/*}:$PATH sh "$prefix/share/openmp-offload/refuse-miscompiled.sh" "$output" >&2 || {
    rm -f "$output"
    fail "clang 22 has miscompiled these loads, or the image cannot be read: use code object version 4"
}
