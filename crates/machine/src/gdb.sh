#!/bin/sh
# gdb.sh SYSROOT COUNT GDB-ARGUMENT... PROGRAM [ARGUMENT...]: starts the program on the emulator, stopped, and gdb on it.
sysroot=$1 count=$2 options=''
shift 2
while [ "$count" -gt 0 ]; do
    count=$((count - 1))
    options="$options '$(printf %s "$1" | sed "s/'/'\\\\''/g")'"
    shift
done
program=$1
shift
if [ "$MACHINE" = native ]; then
    eval "exec gdb --quiet $options --args \"\$program\" \"\$@\""
fi
dir=$(mktemp -d) || exit 125
# The program's children must not wait for a debugger too.
QEMU_GDB=$dir/socket QEMU_UNSET_ENV=QEMU_GDB env --default-signal=INT,QUIT "$RUNNER" "$program" "$@" &
emulator=$!
trap 'kill -KILL $emulator 2>/dev/null; rm -r "$dir"' EXIT
trap : INT
until [ -S "$dir/socket" ]; do
    kill -0 $emulator 2>/dev/null || exit 125
    sleep 0.02
done
case $QEMU_CPU in *lasx=off*) features=off ;; *) features=auto ;; esac
cat >"$dir/commands" <<END
set sysroot $sysroot
set solib-search-path ${LD_LIBRARY_PATH-}
set breakpoint pending on
set debuginfod enabled off
# gdb refuses the description of a CPU that has LSX and no LASX.
set remote target-features-packet $features
target remote $dir/socket
set confirm off
define run
continue
end
set confirm on
END
eval "gdb-multiarch --quiet --command=\"\$dir/commands\" $options \"\$program\""
