# shellcheck shell=sh
# refuse-miscompiled.sh PROGRAM GPU...: prints the loads with which its images look for version 5's implicit arguments
# at address 0, and fails if there are any. LLVM's tools must be on PATH.
set -eu

program=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A program without a target region has no image.
llvm-readelf --sections "$program" >"$work/sections"
grep -q "\.llvm\.offloading" "$work/sections" || exit 0
llvm-objcopy --dump-section ".llvm.offloading=$work/images" "$program" "$work/copy"
for gpu; do
    llvm-offload-binary "$work/images" "--image=file=$work/image,arch=$gpu"
    llvm-objdump -d "$work/image" >"$work/listing"
    awk '
        /^[0-9a-f]+ </ { name = substr($2, 2, length($2) - 3); split("", constant) }
        { sub(/ *\/\/.*/, "") }
        $1 ~ /^s_load_dword/ && $3 in constant { print "  in " name ":" constant[$3] ";" $0; found = 1 }
        { delete constant[$2] }
        $1 == "s_mov_b64" && $3 ~ /^0xc[048]$/ { constant[$2] = $0 }
        END { exit found }
    ' "$work/listing"
done
