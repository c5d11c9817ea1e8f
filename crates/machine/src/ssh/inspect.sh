# shellcheck shell=sh disable=SC2154
# Describes a board in four files. The host sets probes and loaders, and the arguments are packages.
cat /proc/cpuinfo >cpuinfo
sh -c "$probes" "$TOOLS" >ran 2>/dev/null
for loader in $loaders; do
    if [ -e "$loader" ]; then echo "$loader"; fi
done >present

# Other systems have other names for packages, and a program may have been installed by hand.
command -v dpkg-query >/dev/null || exit 0
for package; do
    command -v "$package" >/dev/null || dpkg-query -W -f '${Status}\n' "$package" | grep -q 'ok installed' ||
        echo "$package"
done >missing
