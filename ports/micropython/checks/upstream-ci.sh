#!/bin/bash
# Calls the CI functions that the patches add: `build` in the build's sandbox, `test` on the machine.
# shellcheck disable=SC1091
cd "$CHECK_DIR" || exit

build() {
    set -e
    mkdir tree
    tar -C "$SRC" -c --exclude=build --exclude='build-*' . | tar -C tree -x
    chmod -R u+w tree
    cd tree

    # The function builds mpy-cross with plain `gcc`, and the rest with the cross compiler's usual name.
    mkdir ../names
    name() {
        printf '#!/bin/bash\nPATH=%q exec %q "$@"\n' "$PATH" "$2" >"../names/$1"
        chmod +x "../names/$1"
    }
    name gcc "$CC_FOR_BUILD"
    for tool in gcc g++ size; do
        name "loongarch64-linux-gnu-$tool" "$CROSS_COMPILE$tool"
    done
    PATH=$CHECK_DIR/names:$PATH
    unset CROSS_COMPILE

    source tools/ci.sh
    # shellcheck disable=SC2034
    MAKEOPTS=-j$JOBS
    # There are no submodules to fetch or build: libffi and mbedTLS are the system's.
    grep -v -e '^add_library' -e '^require' ports/unix/variants/coverage/manifest.py \
        >ports/unix/variants/coverage/in-tree.py
    CI_UNIX_OPTS_QEMU_LOONG64+=(
        GIT_SUBMODULES= MICROPY_STANDALONE=0 MICROPY_PY_BTREE=0 MICROPY_SSL_MBEDTLS_SYSTEM=1
        MPY_LIB_DIR=../../lib FROZEN_MANIFEST=variants/coverage/in-tree.py
    )
    MICROPY_GIT_TAG=v1.26.1 ci_unix_qemu_loong64_build
    python3 "$PORT_DIR/checks/suite.py" prepare tests
}

run_tests() {
    # The function starts qemu-loongarch64, where this machine has its own way.
    mkdir -p emulator
    # shellcheck disable=SC2016
    printf '#!/bin/bash\nPATH=%q exec "$RUNNER" "$@"\n' "$PATH" >emulator/qemu-loongarch64
    chmod +x emulator/qemu-loongarch64
    PATH=$CHECK_DIR/emulator:$PATH
    # The coverage build writes its counts to the path that it was built in, unless told otherwise.
    export GCOV_PREFIX=$CHECK_DIR/counts

    # shellcheck disable=SC2016
    python3 "$PORT_DIR/checks/suite.py" run tree/tests \
        bash -c 'cd .. && source tools/ci.sh && ci_unix_qemu_loong64_run_tests "$@"' ci
}

case $1 in
build) build ;;
test) run_tests ;;
*) exit 2 ;;
esac
