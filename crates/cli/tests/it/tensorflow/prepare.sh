#!/bin/sh
# Makes, in the current folder, a stand-in for each input of the port `tensorflow`, and a copy of the port that differs
# only in its pins, its dependencies and its checks.
# Arguments: this folder, the port's, the server's URL, Debian's /usr/share/bazel, and Bazel's major version.
set -eu
fixture=$1 port=$2 server=$3 debian=$4 major=$5
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1

sum() { sha256sum "$1" | cut -c-64; }

mkdir overrides www
for project in numpy ml_dtypes; do
    name=$(echo $project | tr _ -)
    mkdir "$name"
    sed "s/@NAME@/$name/; s/@PROJECT@/$project/" "$fixture/wheel.toml" >"$name/port.toml"
done
printf '#!/bin/sh\nexec /usr/bin/bazel "$@"\n' >bazel
cp -RL "$debian/tools/platforms" overrides/platforms
cp -RL "$debian/rules/python" overrides/rules_python
sed -n '/^folders = /,/^]/s/^ *"\(.*\)",$/\1/p' "$port/port.toml" | while read -r name; do
    mkdir -p "overrides/$name"
    touch "overrides/$name/WORKSPACE"
    echo "The licence of $name" >"overrides/$name/LICENSE"
    echo "revision-of-$name" >"overrides/$name/REVISION"
done

cp -R "$fixture/workspace" upstream
cd upstream
mv bazelrc .bazelrc
mkdir -p tensorflow/tools/pip_package
mv BUILD pack.py ./*.cc ./*.h tensorflow/tools/pip_package
# Bazel 8 would download newer rules than Debian's.
if [ "$major" = 8 ]; then
    cp -RL "$debian/rules/cc" rules_cc
    sed -i 's/native.cc_proto_library/None/' rules_cc/cc/defs.bzl
    # Debian's rules_python needs Python rules that Bazel 8 no longer has.
    printf '%s\n' 'def py_library(name, srcs = [], data = [], deps = [], visibility = None, **kwargs):' \
        '    native.filegroup(name = name, srcs = srcs + data + deps, visibility = visibility)' \
        >../overrides/rules_python/python/defs.bzl
    mkdir xcode
    echo 'xcode_config(name = "host_xcodes", visibility = ["//visibility:public"])' >xcode/BUILD
    touch xcode/WORKSPACE
    cat "$fixture/bazel-8.bazel" >>WORKSPACE
    echo 'common --incompatible_autoload_externally= --override_repository=rules_cc=%workspace%/rules_cc' >>.bazelrc
fi
echo 'The licence of the stand-in' >LICENSE
echo '# The patch adds the platform.' >BUILD
git init --quiet
git add .
git -c user.name=test -c user.email=test@example.invalid commit --quiet --message=first
git tag v2.21.0
echo 'platform(name = "linux_loongarch64", constraint_values = ["@platforms//cpu:loongarch64", "@platforms//os:linux"])' >>BUILD
git diff >../whole.patch
cd ..
gzip -nc whole.patch >www/loongarch64.patch.gz

cp -R "$port" tensorflow
sed -i "s|^depends = .*|depends = ['../numpy', '../ml-dtypes']|; /^\[\[check\]\]/,\$d
    s|^packages = \[|&\"bazel-bootstrap\", |
    s|^git = .*|git = '../upstream'|; s|^commit = .*|commit = '$(git -C upstream rev-parse HEAD)'|
    s|^url = .*|url = '$server/loongarch64.patch.gz'|
    s|^sha256 = .*|sha256 = '$(sum www/loongarch64.patch.gz)'|
    s|^unpacked-sha256 = .*|unpacked-sha256 = '$(sum whole.patch)'|" tensorflow/port.toml
cat >>tensorflow/port.toml <<'END'
[[check]]
name = "import"
python = true
run = '"$RUNNER" "$PYTHON" -c "import tensorflow; assert tensorflow.version() == \"2.21.0\""'
END
