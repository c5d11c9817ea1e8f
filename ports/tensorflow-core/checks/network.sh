#!/bin/sh
# network.sh NAME: the network agrees with x86-64, sees what the photograph shows, and would notice a small change.
set -eu
sh "$PORT_DIR/checks/run.sh" 1e-4 2
[ -e "$1.expected" ] || exit 0
# ImageNet's classes for a military uniform and a bow tie.
"$RUNNER" ./compare "$1.expected" "$1.found" 1e-4 | grep -E 'greatest at (652|457);'

"$RUNNER" "$PREFIX/bin/tf-run-graph" "$1.pb" --input a=moved.npy --output result=moved.found
status=0
"$RUNNER" ./compare "$1.expected" moved.found 1e-4 || status=$?
[ "$status" = 1 ]
