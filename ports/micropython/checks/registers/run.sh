#!/bin/sh
# Runs each probe in `cases`. A mutant counts as caught only if the probe fails and first names
# the register that was left out, so a probe that cannot start catches nothing.
set -eu

while read -r name expected; do
    status=0
    "$RUNNER" "./$name" </dev/null >output || status=$?
    read -r first <output || first=
    if [ "$expected" = ok ]; then wanted=0; else wanted=1; fi
    if [ "$first" = "$expected" ] && [ "$status" = "$wanted" ]; then
        echo "pass $name" >>"$RESULTS"
    else
        echo "fail $name" >>"$RESULTS"
        echo "error: $name: expected '$expected', but got status $status and:"
        cat output
    fi
done <cases
