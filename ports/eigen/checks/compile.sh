#!/bin/sh
# compile.sh TEST:PART...  Compiles these parts of upstream's tests, each into the program TEST_PART.
# Parts that are joined by `+` share a program, and so the cost of the headers. $LEVEL is the -O flag.
set -eu
if [ $# -gt 1 ]; then
    printf '%s\n' "$@" | xargs -n 1 -P "$JOBS" sh "$0"
    exit
fi
name=${1%:*} parts=${1#*:}
source=$SRC/test/$name.cpp
[ -e "$source" ] || source=$SRC/unsupported/test/$name.cpp
# The installed headers come first, since they are what is tested.
# shellcheck disable=SC2046 # one flag for each part
$CXX -w "${LEVEL:--O2}" $(echo "+$parts" | sed 's/+/ -DEIGEN_TEST_PART_/g') -DEIGEN_TEST_MAX_SIZE=160 \
    -I"$PREFIX/include/eigen3" -I"$PREFIX/include/eigen3/unsupported" -I"$SRC/test" "$source" -pthread -o "${name}_$parts"
