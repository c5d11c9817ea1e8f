# shellcheck shell=sh
# Compiles the two examples in four ways each for on-model.sh, and one more with an instruction changed.
set -eu

echo 'x=42 devices=1 default=0' >scalar.expected
echo 'sum=32896 devices=1 default=0' >reduction.expected
for name in scalar reduction; do
    for variant in v4-O0 v4-O2 v5-O0 v5-O2; do
        version=${variant%-*}
        "$PREFIX/bin/clang-amdgpu-openmp" --offload-arch=gfx803 "-mcode-object-version=${version#v}" "-${variant#*-}" \
            "$PREFIX/share/openmp-offload/examples/$name.c" -o "$name.$variant"
    done
done

# `v_mov_b32 v2, 42` becomes `v_mov_b32 v2, 43`.
python3 - <<'END'
from pathlib import Path

program = Path("scalar.v4-O2").read_bytes()
assert program.count(b"\xaa\x02\x04\x7e") == 1
Path("changed").write_bytes(program.replace(b"\xaa\x02\x04\x7e", b"\xab\x02\x04\x7e"))
END
chmod +x changed
