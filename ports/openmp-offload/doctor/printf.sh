#!/bin/sh
# Each GPU must print each of its 18 lines once, in any order.
set -eu
OMP_TARGET_OFFLOAD=MANDATORY "$RUNNER" ./printf >printed
for _ in ${GPUS:?}; do seq -f 'line %g' 18; done | sort >wanted
echo "note $(wc -l <printed) lines printed, $(wc -l <wanted) wanted" >>"$FINDINGS"
sort printed | diff wanted -
