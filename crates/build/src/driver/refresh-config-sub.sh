# shellcheck shell=sh
# Tarballs from before 2021 have a config.sub that refuses the architecture.
find . -name config.sub -type f | while IFS= read -r sub; do
    sh "$sub" loongarch64-linux-gnu >/dev/null 2>&1 ||
        cp -f /usr/share/misc/config.sub /usr/share/misc/config.guess "${sub%/*}"
done
