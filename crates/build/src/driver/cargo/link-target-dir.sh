# Runs cargo. An output's `from` names glibc's target directory, and then holds for musl too.
"$@"
find "$SRC" -type d -name loongarch64-unknown-linux-musl -prune \
    -exec sh -c 'ln -sfn "${0##*/}" "${0%musl}gnu"' {} ';'
