#!/bin/sh
# The kernel calls this with a LoongArch program's path, and then all its arguments from the zeroth.
loongsmith_path=$1 loongsmith_name=$2
shift 2
exec EMULATOR -0 "$loongsmith_name" -- "$loongsmith_path" "$@"
