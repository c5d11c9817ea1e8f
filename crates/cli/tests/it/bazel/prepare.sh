#!/bin/sh
# Makes, in the current folder, all that the small port is built from: upstream's repository, the overrides, the files
# to serve, and the port. Arguments: this folder, the server's URL, and Debian's /usr/share/bazel.
set -eu
fixture=$1 server=$2 debian=$3
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

sum() { sha256sum "$1" | cut -c-64; }

library() {
    mkdir -p "$1"
    echo "int $2(void) { return $3; }" >"$1/$2.c"
    echo "The licence of $2" >"$1/LICENSE"
    : >"$1/WORKSPACE"
    cat >"$1/BUILD" <<END
load("@rules_cc//cc:defs.bzl", "cc_library")
cc_library(name = "$2", srcs = ["$2.c"], visibility = ["//visibility:public"])
END
}

commit() {
    git -C "$1" init --quiet
    git -C "$1" add .
    git -C "$1" -c user.name=test -c user.email=test@example.invalid commit --quiet --message=first
}

mkdir served small runtime
cp "$fixture/runtime.toml" runtime/port.toml
library fetched fetched 7
tar -C fetched -cf served/fetched.tar .

library overrides/answer answer 42
commit overrides/answer
for pair in platforms:tools/platforms bazel_skylib:tools/skylib rules_cc:rules/cc rules_python:rules/python \
    rules_java:rules/java rules_license:rules/license; do
    cp -RL "$debian/${pair#*:}" "overrides/${pair%:*}"
    echo "Debian's" >"overrides/${pair%:*}/REVISION"
done

cp -R "$fixture/workspace" upstream
mv upstream/bazelrc upstream/.bazelrc
echo 'The licence of small' >upstream/LICENSE
sed -i "s|@SERVER@|$server|; s|@FETCHED@|$(sum served/fetched.tar)|" upstream/WORKSPACE
commit upstream
git -C upstream tag v1.0

sed -i s/unpatched/patched/ upstream/hello.cc
echo 'platform(name = "linux_loongarch64", constraint_values = ["@platforms//cpu:loongarch64", "@platforms//os:linux"])' \
    >>upstream/BUILD
# The heading makes each run's patch a new one, which the cache cannot have.
{ date +%s%N && git -C upstream diff; } >whole.patch
gzip -nc whole.patch >served/loongarch64.patch.gz

sed "s|@SERVER@|$server|; s|@COMMIT@|$(git -C upstream rev-parse HEAD)|
    s|@PACKED@|$(sum served/loongarch64.patch.gz)|; s|@UNPACKED@|$(sum whole.patch)|" "$fixture/port.toml" >small/port.toml
