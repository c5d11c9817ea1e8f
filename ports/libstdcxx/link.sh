#!/bin/sh
# GCC's `-wrapper`: link.sh PROGRAM [ARGUMENT...]. Two static copies of the runtime cannot pass objects to each other,
# so a link gets the shared one, however it asks for libstdc++. Only a program that loads no other code gets the archive.
set -eu
case $1 in */collect2 | */ld | */ld.* | *-ld) ;; *) exec "$@" ;; esac

runtime=libstdc++-loongsmith.so.15
path=${0%/*}/$runtime
# An argument that asks for the runtime; a bare `libstdc++.a` belongs to `--exclude-libs`.
# GCC writes a response file with one argument on each line.
request='^(-lstdc\+\+|-lsupc\+\+|(-l:|.*/)lib(stdc|supc)\+\+\.a)$'

output=a.out previous='' is_library='' is_requested=''
for argument; do
    [ "$previous" != -o ] || output=$argument
    previous=$argument
    case $argument in
    -static | -r) exec "$@" ;;
    -shared) is_library=1 ;;
    @*) if grep -Eqs "$request" "${argument#@}"; then is_requested=1; fi ;;
    *c++*) if printf '%s\n' "$argument" | grep -Eq "$request"; then is_requested=1; fi ;;
    esac
done
[ -n "$is_requested" ] || exec "$@"

link_shared() (
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    printf '%s\n' --push-state -Bdynamic --as-needed "$path" --pop-state >"$scratch/runtime"
    for argument; do
        shift
        case $argument in
        @*)
            copy=$(mktemp "$scratch/XXXXXX")
            sed -E "s#$request#@$scratch/runtime#" "${argument#@}" >"$copy"
            argument=@$copy
            ;;
        *c++*) if printf '%s\n' "$argument" | grep -Eq "$request"; then argument=@$scratch/runtime; fi ;;
        esac
        set -- "$@" "$argument"
    done
    # loongsmith puts the library, or a link to it, in one of these.
    # The headers' inline functions are exported, and another object's copy of one may use the system's runtime.
    # shellcheck disable=SC2016 # they are for the loader
    "$@" -Bsymbolic-functions -rpath '$ORIGIN' -rpath '$ORIGIN/../lib'
)

# Outside a port's steps, nobody else would put the library where the rpath leads.
keep_shared() {
    [ -z "${LOONGSMITH_COPY_RUNTIME-}" ] || cmp -s "$path" "$(dirname -- "$output")/$runtime" ||
        install -m 644 "$path" "$(dirname -- "$output")"
    exit
}

link_shared "$@"
[ -f "$output" ] || exit 0

# GCC's own path has the target's readelf, even when the build system has cleared the environment.
dynamic=$(PATH=${COMPILER_PATH-}:$PATH LC_ALL=C readelf --wide --dynamic --dyn-syms "$output")
libraries=$(printf '%s\n' "$dynamic" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p')
if printf '%s\n' "$libraries" | grep -Fqx "$runtime"; then
    [ -z "$is_library" ] || keep_shared
    others=$(printf '%s\n' "$libraries" | grep -Fvx "$runtime" | grep -Ev '^(ld[-.]|lib(c|m|dl|rt|util|pthread|atomic|gcc_s)\.so)' || true)
    if [ -n "$others" ] || printf '%s\n' "$dynamic" | grep -Eq ' UND dlm?open(@|$)'; then keep_shared; fi
fi
[ -z "$is_library" ] || exit 0
exec "$@"
