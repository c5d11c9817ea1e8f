#!/bin/sh
# Holds one CPU profile, whatever flags the build system adds.

# An assignment would also change a variable of that name which the build has exported, so they are unset first.
unset profile profile_flags release_flags above own_march sources undeclared logged has_cpu_flags argument word prefix inputs no_link \
    near_calls code_model
profile=@PROFILE@
profile_flags=@PROFILE_FLAGS@
release_flags=@RELEASE_FLAGS@

is_above() { case $1 in @FLAGS_ABOVE@) ;; *) false ;; esac }
is_cpu_flag() { case $1 in @CPU_FLAGS@) ;; *) false ;; esac }

compile() {
    # @SLOTS@
    exec ${LOONGSMITH_LAUNCHER_PROGRAM:+"$LOONGSMITH_LAUNCHER_PROGRAM"} @COMPILER@ "$@"
}

# The wheel driver watches for compilations that fail without failing the build. The observer unsets this.
[ -z "${LOONGSMITH_OBSERVER-}" ] || exec "$LOONGSMITH_OBSERVER" "$0" "$@"

above='' own_march='' sources='' undeclared='' logged='' inputs='' no_link='' near_calls='' code_model=-mcmodel=medium

refuse() {
    printf 'loongsmith: error: %s\nloongsmith: help: %s\n' "$1" "$2" >&2
    exit 1
}

# Whether the port says that this source file is entered only after a CPU check.
is_dispatched() (
    set -f
    IFS='
'
    for pattern in ${LOONGSMITH_DISPATCH-}; do
        # shellcheck disable=SC2254 # it is meant as a pattern
        case $PWD/${1#./} in */$pattern) exit 0 ;; esac
    done
    exit 1
)

# Splits a response file as GCC does, and quotes each word for the shell.
quoted_words() {
    awk -v q="'" '{
        $0 = $0 "\n"
        for (i = 1; i <= length($0); i++) {
            c = substr($0, i, 1)
            if (!escaped && !quote && c ~ /[ \t\r\n]/) { if (open) printf "%s ", q; open = 0; continue }
            if (!open) printf "%s", q
            open = 1
            if (!escaped && c == "\\") { escaped = 1; continue }
            if (!escaped && (quote ? c == quote : c == q || c == "\"")) { quote = quote ? "" : c; continue }
            printf "%s", (c == q ? q "\\" q q : c)
            escaped = 0
        }
    } END { if (open) printf "%s", q }' <"$1"
}

classify() {
    case $1 in
    -march=native | -mcpu=native)
        refuse "\`$1\` means the CPU of the build machine, but this build is for the profile $profile" \
            "remove the flag from the build: the profile's flags are passed for you"
        ;;
    -mcmodel=normal) near_calls=1 ;;
    -mcmodel=*) code_model=$1 ;;
    -m*)
        if is_above "$1"; then
            above=$1
            case $1 in -march=*) own_march=1 ;; esac
        fi
        ;;
    -c | -S | -E | -M | -MM | -fsyntax-only | *-header | *.hpp | *.hh) no_link=1 ;;
    # These reach the compiler proper, which is also the preprocessor.
    -Wp,-m* | -Wp,*,-m*)
        set -f
        for word in $(printf %s "$1" | tr , ' '); do
            case $word in -m*) classify "$word" "$2" ;; esac
        done
        ;;
    -*) ;;
    @*)
        [ -f "${1#@}" ] || return 0
        [ "$2" -lt 16 ] || refuse "response files nest more than 16 deep at \`$1\`" "see whether one names itself"
        eval "for word in $(quoted_words "${1#@}"); do classify \"\$word\" $(($2 + 1)); done"
        ;;
    *.c | *.cc | *.cp | *.cpp | *.cxx | *.c++ | *.C | *.i | *.ii | *.s | *.S | *.sx)
        sources=1 inputs=1
        [ -n "${LOONGSMITH_DISPATCH-}" ] && is_dispatched "$1" || undeclared=$1
        ;;
    *.o | *.a | *.so | *.so.*) inputs=1 ;;
    esac
}

has_cpu_flags=''
for argument; do
    classify "$argument" 0
    case $argument in -m*) if is_cpu_flag "$argument"; then has_cpu_flags=1; fi ;; esac
done

if [ -n "$above" ] && { [ -n "$undeclared" ] || [ -z "${LOONGSMITH_DISPATCH-}" ]; }; then
    refuse "\`$above\` is above the profile $profile${undeclared:+ (compiling $undeclared)}" \
        "remove the flag, build for a profile that has it, or list the file under \`run-time-dispatch\` in port.toml if it runs only after a CPU check"
fi

# shellcheck disable=SC2086 # the lists of flags are meant to split
if [ -n "$above" ] && [ -n "$sources" ]; then
    # The file's own flags come last, so they win.
    [ -z "$own_march" ] || profile_flags=''
    set -- $release_flags $profile_flags "$@"
else
    if [ -n "$has_cpu_flags" ]; then
        for argument; do
            shift
            is_cpu_flag "$argument" || set -- "$@" "$argument"
        done
    fi
    set -- $release_flags "$@" $profile_flags
fi

# A flag in a response file cannot be dropped, but a later one wins.
[ -z "$near_calls" ] || set -- "$@" "$code_model"

# @SYSTEM@
# A cross compiler ignores LIBRARY_PATH, and CPATH would reach the host's compiler too.
for prefix in ${LOONGSMITH_PREFIXES-}; do
    set -- "$@" "-I$prefix/include" "-L$prefix/lib"
    # This flag makes GCC link even when there is nothing to link.
    [ -z "$inputs" ] || [ -n "$no_link" ] || set -- "$@" "-Wl,-rpath-link,$prefix/lib"
done
# shellcheck disable=SC2086 # the list is meant to split
[ -z "$inputs" ] || [ -n "$no_link" ] || set -- "$@" ${LOONGSMITH_LINK_FLAGS-}

if [ -n "${LOONGSMITH_FLAG_LOG-}" ] && [ -n "$sources" ]; then
    for argument; do
        case $argument in -[mOgf]* | -std=*) logged="$logged $argument" ;; esac
    done
    printf '%s\n' "$logged" >>"$LOONGSMITH_FLAG_LOG"
fi
compile "$@"
