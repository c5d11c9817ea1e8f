#!/bin/sh
# observe.sh COMPILER [ARGUMENT...]: runs it, and records its status, directory and arguments for extensions.py.
unset LOONGSMITH_OBSERVER
"$@"
status=$?
record=$(mktemp "${0%/*}/compilations/XXXXXXXX") || exit
printf '%s\0' "$status" "$PWD" "$@" >"$record" || exit
exit "$status"
