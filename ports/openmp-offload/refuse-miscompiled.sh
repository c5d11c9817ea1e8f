# shellcheck shell=sh
# refuse-miscompiled.sh PROGRAM: prints the loads with which its gfx7 and gfx8 images look for version 5's implicit
# arguments at address 0, and fails if there are any. LLVM's tools must be on PATH.
set -eu

program=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# A program without a target region has no image.
llvm-readelf --sections "$program" >"$work/sections"
section=$(grep -o '\.llvm\.offloading[a-z.]*' "$work/sections" | head -n 1)
[ -n "$section" ] || exit 0
llvm-objcopy --dump-section "$section=$work/images" "$program" "$work/copy"
mkdir "$work/each"
(cd "$work/each" && llvm-offload-binary ../images --image=kind=openmp)
for image in "$work"/each/*; do
    # Bitcode is compiled when the program runs.
    [ "$(head -c 2 "$image")" != BC ] || continue
    llvm-readelf --file-header "$image" >"$work/header"
    grep -q 'Flags:.* gfx[78]' "$work/header" || continue
    # The header's 2 stands for code object version 4.
    if grep -q 'ABI Version: *2$' "$work/header"; then continue; fi
    llvm-objdump -d "$image" >"$work/listing"
    awk '
        /^[0-9a-f]+ </ { name = substr($2, 2, length($2) - 3); split("", constant) }
        { sub(/ *\/\/.*/, "") }
        $1 ~ /^s_load_dword/ && $3 in constant { print "  in " name ":" constant[$3] ";" $0; found = 1 }
        { delete constant[$2] }
        $1 == "s_mov_b64" && $3 ~ /^0xc[048]$/ { constant[$2] = $0 }
        END { exit found }
    ' "$work/listing"
done
