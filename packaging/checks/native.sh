#!/bin/sh
# On a LoongArch machine, loongsmith patches, builds, audits and tests a port with the system's own GCC.
set -eu
export LOONGSMITH_HOME="$PWD/cache"
loongsmith=$PREFIX/bin/loongsmith

# expect NAME STATUS TEXT ARGUMENT...
expect() {
    name=$1 wanted=$2 text=$3 status=0 verdict=fail
    shift 3
    "$loongsmith" "$@" >said 2>&1 || status=$?
    cat said
    if [ "$status" = "$wanted" ] && grep -qF "$text" said; then verdict=pass; fi
    echo "$verdict $name" >>"$RESULTS"
}

expect builds-and-tests 0 'on native: 1 passed, 0 failed' test "$PORT_DIR/checks/sum" --profile "$PROFILE"
expect runs 0 'sum 5050' run --with "$PORT_DIR/checks/sum" --profile "$PROFILE" -- sum
expect reports-a-wider-cpu 0 'the profile was not enforced' run --profile generic -- "$loongsmith" --version
if grep -qw lasx /proc/cpuinfo; then
    echo 'skip refuses-a-profile-above-the-cpu' >>"$RESULTS"
else
    expect refuses-a-profile-above-the-cpu 125 'it lacks lasx' run --profile la464-lasx -- "$loongsmith" --version
fi
