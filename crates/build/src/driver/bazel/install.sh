# shellcheck shell=sh
# Copies the files that `cquery` listed. The output base may also hold those of earlier builds.
mkdir -p "${into:?}"
grep . /tmp/bazel-outputs | while IFS= read -r file; do
    if [ -e "$into/${file##*/}" ]; then
        echo "error: two of Bazel's outputs are called ${file##*/}"
        exit 1
    fi
    cp -RL "$file" "$into/"
    chmod -R u+w "$into/${file##*/}"
done
