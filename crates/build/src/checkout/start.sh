# Runs the user's command, and says what to do if the toolchain lacks it.
command -v -- "$1" >/dev/null || [ -e "$1" ] || {
    printf "error: there is no program \`%s\` here\nhelp: %s\n" "$1" "name Debian's package with \`--package\`" >&2
    exit 127
}
exec "$@"
