# shellcheck shell=sh
# Runs each NAME.VARIANT on the GPU. It must launch a kernel and print what NAME.expected has, or else what NAME.host prints.
set -eu

for program in *.v[45]-O?*; do
    [ -x "$program" ] || continue
    name=${program%%.*}
    [ -e "$name.expected" ] || "$RUNNER" "./$name.host" >"$name.expected"
    if OMP_TARGET_OFFLOAD=MANDATORY LIBOMPTARGET_INFO=16 "$RUNNER" "./$program" >said 2>launches &&
        grep -q '^AMDGPU device 0 info: #Args' launches && diff "$name.expected" said; then
        echo "pass $program" >>"$RESULTS"
    else
        echo "$program:"
        grep -v ' info: ' launches || true
        echo "fail $program" >>"$RESULTS"
    fi
done
