#!/loongsmith/machine/busybox sh
# shellcheck shell=bash disable=SC2154
# The guest's first process. The kernel's command line gives it token, user, group and tmp.
# If it fails, the kernel panics and the host reports that.
# Under emulation each process costs a twentieth of a second, so there are few.
set -e
tools=/loongsmith/machine
# The shell finds BusyBox's other tools through /proc.
$tools/busybox mount -t proc proc /proc
mount -t devtmpfs dev /dev
cp -R $tools/dev /
mount -a -T $tools/fstab
[ "$tmp" = host ] || mount -t tmpfs tmp /tmp
echo loongsmith >/proc/sys/kernel/hostname
ip link set lo up

until set -- /dev/vport*p[1234] && [ $# = 4 ]; do usleep 5000; done
exec 3<>"$1" 4>"$2" 5>"$3" 6<>"$4"
mark() { printf '\036%s %s\n' "$token" "$*"; }

# A write waits until the host is there. Before that, a read would find the end of the input.
echo >&6
mark ready >&3
read -r now <&6
date -s "@$now" >/dev/null
while mark alive; do read -r -t 1 _ || :; done <&3 >&3 &

# The job gets pipes, which it may open again as /dev/stdout and so on. A port can be open only once.
exec 7< <(cat <&6) 8> >(cat >&4 7<&- && mark end >&4) 9> >(cat >&5 7<&- 8>&- && mark end >&5)
chown "$user:$group" /dev/fd/7 /dev/fd/8 /dev/fd/9

# In a process namespace the job cannot signal this script, and all that it leaves running ends with it.
# The inner shell's own stderr is dropped, since it would add messages such as "Segmentation fault".
status=0
# shellcheck disable=SC2016
unshare --pid --fork --mount-proc setsid sh -c '(exec "$@" 2>&9 9>&-); exit $?' sh \
    nsenter -F -S "$user" -G "$group" sh /loongsmith/job <&7 >&8 2>/dev/null 3>&- 4>&- 5>&- 6<&- 7<&- 8>&- || status=$?
exec 7<&- 8>&- 9>&-
sync
mark status $status >&3
wait
