#!/bin/sh
# Runs each test program with a fixed seed. Most draw new sizes in each of the five rounds.
set -eu
for program in *_*; do
    "$RUNNER" "./$program" s1 r5 && result=pass || result=fail
    echo "$result $program" >>"$RESULTS"
done
