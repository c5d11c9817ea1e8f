#!/bin/sh
# Gives Meson the cross file whenever it sets a build directory up.
real=$(PATH=${PATH#*/checkout/bin:} command -v meson) || exit 127
case ${1-} in
compile | test | install | configure | dist | introspect | init | wrap | subprojects | rewrite | devenv | env2mfile | \
    format | fmt | reprotest | help | --internal | --version | -v | --help | -h) ;;
*) set -- "$@" --cross-file="${0%/bin/*}/meson.ini" ;;
esac
exec "$real" "$@"
