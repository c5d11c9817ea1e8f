# shellcheck shell=sh
# Runs the script in $0, and ends its whole process group once stdin closes, which it also does if loongsmith dies.
# This shell stays, so that there is a process to end even when a probe is stuck in a driver.
exec 3<&0 </dev/null
(
    read -r _ <&3
    kill -KILL 0
) &
sh -euc "$0" 3<&-
exit $?
