#!/bin/sh
# The stage below works out which library the loader takes. This asks the loader itself, and then that library.
set -eu
loaded=$("$RUNNER" ./hsa library)
if ! cmp -s "$loaded" "$PREFIX/lib/libhsa-runtime64.so"; then
    echo "error the loader takes $loaded, which is not this stack's library" >>"$FINDINGS"
    echo "help put $PREFIX/lib first in LD_LIBRARY_PATH" >>"$FINDINGS"
    exit 1
fi
exec "$RUNNER" ./hsa queues
