#!/bin/sh
set -eu
[ ! -f bazel ] || chmod +x bazel

# TensorFlow's own ./configure would ask questions. All that is needed of it is the definition of `--config=opt`.
printf 'build:opt --%s=-Wno-sign-compare\n' copt host_copt >tensorflow/.tf_configure.bazelrc
