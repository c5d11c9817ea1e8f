# shellcheck shell=sh
# Runs the arguments under the binfmt rule in $0, which only this namespace has.
dir=/proc/sys/fs/binfmt_misc
mount -n -t binfmt_misc none $dir && printf %s "$0" >$dir/register && exec "$@"
