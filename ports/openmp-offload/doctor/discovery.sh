#!/bin/sh
# The tool always lists the host as a device, and succeeds, so only a GPU's own name counts.
set -eu
"$RUNNER" "$PREFIX/bin/llvm-offload-device-info" >devices || { cat devices; exit 1; }
sed -En 's/^(Num Devices|Name):/note &/p' devices >>"$FINDINGS"
for gpu in ${GPUS:?}; do
    wanted=$(echo "$GPUS" | tr ' ' '\n' | grep -cx "$gpu")
    listed=$(grep -cx "Name: $gpu" devices || :)
    if [ "$listed" -lt "$wanted" ]; then
        echo "error llvm-offload-device-info lists $listed of the $wanted $gpu that KFD has" >>"$FINDINGS"
        exit 1
    fi
done
