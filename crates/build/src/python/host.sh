#!/bin/sh
# host.sh PYTHON_PREFIX SCRIPT [ARGUMENT...]: runs the script at the build machine's own speed.
set -eu
LOONGSMITH_PYTHON_PREFIX=$1
export LOONGSMITH_PYTHON_PREFIX
shift
target=$(readlink -f "$LOONGSMITH_PYTHON_PREFIX/bin/python3")
[ "$(uname -m)" != loongarch64 ] || exec "$target" -s "$@"
for python in "/usr/bin/${target##*/}" /usr/local/bin/python3 /usr/bin/python3; do
    if "$python" -c 'import tomllib' 2>/dev/null; then exec "$python" -s "$@"; fi
done
echo 'error: wheels need Python 3.11 or later on the build machine; install python3' >&2
exit 1
