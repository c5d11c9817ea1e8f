#!/bin/sh
# Usage: compiler.sh COMPILER ARGUMENT...
# A refused flag or a missing x86 header hides all other errors of a file. So once the build is configured, such a file is
# compiled again without the flag, or with a stub for the header. The status stays that of the first try.
said=$(mktemp) && trap 'rm -f "$said"' EXIT
"$@" 2>"$said"
status=$?
cat "$said" >&2
[ $status != 0 ] && [ -d "${STUBS-}" ] || exit $status

for _ in 1 2 3 4 5 6; do
    flags=$(grep -E 'unrecognized|bad value|=native' "$said" | grep -oE -e '-[mf][a-z0-9][-a-z0-9.=_]*')
    header=$(sed -n 's/.*fatal error: \(.*\): No such file.*/\1/p' "$said")
    if [ -n "$flags" ]; then
        for word; do
            shift
            printf '%s\n' "$flags" | grep -qxF -e "$word" || set -- "$@" "$word"
        done
    elif [ -n "$header" ] && echo "#include <$header>" | "$CC_FOR_BUILD" -E - >/dev/null 2>&1; then
        mkdir -p "$(dirname "$STUBS/$header")"
        echo "#error only x86 has $header" >"$STUBS/$header"
    else
        break
    fi
    "$@" -idirafter "$STUBS" 2>"$said" >/dev/null </dev/null
    cat "$said" >&2
done
exit $status
