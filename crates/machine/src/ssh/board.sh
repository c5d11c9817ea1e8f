# shellcheck shell=sh disable=SC2154
# Runs one job on a board. The host sets token, parent and seconds, and sends nothing that was not asked for: a
# reader such as `head` may take more from a pipe than it needs.
mark() { printf '\036%s %s\n' "$token" "$*"; }
stop_job() { read -r group <"$dir/running" && kill -9 "-$group"; } 2>/dev/null
unlock() { chmod -R u+rX "$dir" && find "$dir" -type d -exec chmod u+w {} +; }
clean() { cd / && { rm -rf "$dir" 2>/dev/null || { unlock && rm -rf "$dir"; }; }; }

for tool in chmod find mktemp setsid tar; do
    command -v $tool >/dev/null || { echo "it has no \`$tool\`" >&2 && exit 1; }
done
dir=$(mktemp -d "${parent:-${TMPDIR:-/tmp}}/loongsmith.XXXXXXXX") && cd "$dir" || exit
dir=$PWD
trap clean EXIT
trap exit HUP INT PIPE TERM

# sshd sends no signal when the connection drops. A heartbeat that cannot be written shows it.
(
    trap '' PIPE
    while [ -d "$dir" ] && mark alive >&2; do sleep 1; done
    while [ -d "$dir" ]; do stop_job; sleep 1; done
) </dev/null >/dev/null &

mark dir "$dir"
read -r size && head -c "$size" | tar -xpof - || exit
: >running
[ -z "$seconds" ] || (
    while [ "$seconds" -gt 0 ] && sleep 1 && [ -e running ]; do seconds=$((seconds - 1)); done
    [ "$seconds" -gt 0 ] || { : >late && stop_job; }
) </dev/null >/dev/null 2>&1 &

# The job is in the foreground, where it keeps SIGINT. This shell would add messages such as "Killed" to its stderr.
mark start && mark start >&2 || exit
exec 3>&2 2>/dev/null
# shellcheck disable=SC2016
setsid sh -c 'echo $$ >running && exec sh ./job 2>&3 3>&-'
status=$?
exec 2>&3 3>&-
stop_job
rm running
[ ! -e late ] || status=late
[ ! -e missing ] || status=missing
mark status $status && mark status $status >&2 || exit

unlock
# shellcheck disable=SC2046 # they are the names of mounts, one a line
[ ! -s writable ] || (set -f && IFS='
' && tar -cf - $(cat writable)) || exit
clean || exit
mark finished
