# shellcheck shell=sh
# However a miscompiled program is linked and named, the wrapper must refuse it, and remove nothing else.
set -eu
wrapper=$PREFIX/bin/clang-amdgpu-openmp

for version in 4 5; do
    "$wrapper" --offload-arch=gfx803 -mcode-object-version=$version -O2 -c "$PORT_DIR/checks/programs/calls.c" -o $version.o
done
echo older >a.out
echo '-o listed' >arguments

# case_of NAME OUTPUT ARGUMENT...
case_of() {
    name=$1 output=$2
    shift 2
    "$wrapper" 4.o -lm "$@"
    [ -s "$output" ]
    if "$wrapper" 5.o -lm "$@" 2>complaint; then exit 1; fi
    grep 'in ends:.*0xc0' complaint
    [ ! -e "$output" ]
    grep -qx older a.out
    echo "pass $name" >>verdicts
}
case_of 'linked apart' plain -o plain
case_of 'long option' long --output long
case_of 'response file' listed @arguments
case_of "the linker's -E" exported -Xlinker -E -o exported
# shellcheck disable=SC2016
case_of 'odd name' '程序 "$x" `y` \z' -o '程序 "$x" `y` \z'
case_of "another GPU's link" other --offload-arch=gfx906 -o other
