#!/bin/sh
# Starts a LoongArch program, named by its path or found on PATH.
case $1 in */*) exec EMULATOR -- "$@" ;; esac
loongsmith_name=$1
shift
loongsmith_path=$(command -v -- "$loongsmith_name") || {
    echo "$loongsmith_name: not found" >&2
    exit 127
}
exec EMULATOR -0 "$loongsmith_name" -- "$loongsmith_path" "$@"
