#!/bin/sh
# Stands in for `cargo build`: checks the crate, goes on after each error, and writes the log as build.sh does.
case $* in
*--target=*) log=$SRC/cross.log ;;
*) log=$SRC/native.log && grep -qx 'status 0' "$SRC/cross.log" && exit ;;
esac
shift
export CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_DEBUG=false CARGO_TARGET_DIR=/tmp/target
PATH=${PATH#*:} cargo check --keep-going "$@" >"$log" 2>&1
echo "status $?" >>"$log"
