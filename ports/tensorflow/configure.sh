#!/bin/sh
set -eu
chmod +x bazel
# Bazelisk would need the network, and a Bazel for the wrong machine does not start.
version=$(./bazel --version) || version='a program that does not run here'
case $version in
"bazel $OPT_BAZEL_VERSION" | "bazel $OPT_BAZEL_VERSION"[!0-9]*) ;;
*)
    echo "error: the option 'bazel' names $version, not Bazel $OPT_BAZEL_VERSION; name another, or set 'bazel-version'" >&2
    exit 1
    ;;
esac

# TensorFlow's own ./configure would ask questions. All that is needed of it is the definition of `--config=opt`.
printf 'build:opt --%s=-Wno-sign-compare\n' copt host_copt >tensorflow/.tf_configure.bazelrc
