#!/bin/sh
# Stands in for the emulator, and keeps a trace of each process with its folder and its program.
describe() {
    while [ $# -gt 2 ] && [ "$1" != -- ]; do shift; done
    printf '%s\0%s' "$PWD" "$2"
}
describe "$@" >/loongsmith/traces/$$.program
exec /loongsmith/traced-qemu -d strace,page,unimp,trace:user_dump_core_and_abort -D /loongsmith/traces/$$.trace "$@"
