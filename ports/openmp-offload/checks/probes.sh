#!/bin/sh
# With no GPU in sight, each of doctor's OpenMP probes must fail for its own reason, though the host gets the sums right.
set -eu
export ROCR_VISIBLE_DEVICES='' GPUS=gfx803 FINDINGS="$CHECK_DIR/findings"

refuses() {
    name=$1 words=$2
    shift 2
    : >"$FINDINGS"
    if ! "$@" && grep "^error .*$words" "$FINDINGS"; then verdict=pass; else verdict=fail; fi
    echo "$verdict $name" >>"$RESULTS"
}

refuses discovery 'lists 0 of the 1 gfx803' sh "$PORT_DIR/doctor/discovery.sh"
refuses host-fallback 'OpenMP has 0 devices' "$RUNNER" ./fallback
for probe in scalar reduction; do
    refuses "$probe-on-host-plugin" 'ran on the host' "$RUNNER" "./$probe"
done
