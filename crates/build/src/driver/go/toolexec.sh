#!/bin/sh
# Go starts each of its tools through this. It records the compilations for LoongArch.
if [ "${1##*/}" = compile ] && [ "$2" != -V=full ] && [ "${GOARCH-}" = loong64 ]; then
    echo "go GOARCH=$GOARCH" >>"${LOONGSMITH_FLAG_LOG:-/dev/null}"
fi
exec "$@"
