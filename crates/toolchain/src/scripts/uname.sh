#!/bin/sh
# Names the target as the machine.
answer=$(/bin/uname "$@") || exit
printf '%s\n' "$answer" | sed "s/\\<$(/bin/uname -m)\\>/loongarch64/g"
