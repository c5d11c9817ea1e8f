#!/bin/sh
# Stands in for rustc, and holds one CPU profile whatever flags cargo passes on from the source's settings.
#   LOONGSMITH_RUSTC          the real compiler
#   LOONGSMITH_RUST_PROFILE   the profile's name
#   LOONGSMITH_RUST_FEATURES  the profile's value for -Ctarget-feature
#   LOONGSMITH_RUST_ABOVE     the features and CPUs that are above the profile, separated by spaces
#   LOONGSMITH_RUST_SYSROOT   the system's own standard library, if it has one
set -f

refuse() {
    printf 'loongsmith: error: %s\nloongsmith: help: %s\n' "$1" "$2" >&2
    exit 1
}

refuse_if_above() {
    case " $LOONGSMITH_RUST_ABOVE " in *" $2 "*)
        refuse "\`-C$1\` is above the profile $LOONGSMITH_RUST_PROFILE" \
            "remove the flag from the rustflags of the source or the step, or build for a profile that has it"
        ;;
    esac
}

# An argument file has one argument on each line.
for argument; do
    shift
    if [ "${argument#@}" != "$argument" ] && [ -f "${argument#@}" ]; then
        while IFS= read -r line || [ -n "$line" ]; do set -- "$@" "$line"; done <"${argument#@}"
    else
        set -- "$@" "$argument"
    fi
done

# @SLOTS@

# Build scripts and procedural macros run on the build machine.
case " $* " in
*" --target loongarch64"* | *" --target=loongarch64"*) ;;
*) exec "$LOONGSMITH_RUSTC" "$@" ;;
esac

previous='' features='' code_model='' recorded='' compiles=''
for argument; do
    shift
    option=''
    case $previous,$argument in
    -C,* | --codegen,*) option=$argument ;;
    *)
        case $argument in
        -C | --codegen) ;;
        -C*) option=${argument#-C} ;;
        --codegen=*) option=${argument#--codegen=} ;;
        --emit*) compiles=1 && set -- "$@" "$argument" ;;
        *) set -- "$@" "$argument" ;;
        esac
        ;;
    esac
    previous=$argument
    case $option in
    '') continue ;;
    target[-_]cpu=native)
        refuse "\`-C$option\` means the CPU of the build machine, but this build is for the profile $LOONGSMITH_RUST_PROFILE" \
            "remove the flag from the rustflags of the source or the step: the profile's features are passed for you"
        ;;
    target[-_]cpu=*)
        refuse_if_above "$option" "${option#*=}"
        continue
        ;;
    target[-_]feature=*)
        features=${option#*=}
        for feature in $(echo "$features" | tr , ' '); do refuse_if_above "$option" "$feature"; done
        ;;
    code[-_]model=*) code_model=${option#*=} ;;
    esac
    set -- "$@" "-C$option"
done

# The last flag wins. `small` cannot reach far calls in a large program.
[ "$features" = "$LOONGSMITH_RUST_FEATURES" ] || set -- "$@" "-Ctarget-feature=$LOONGSMITH_RUST_FEATURES"
[ "${code_model:-small}" != small ] || set -- "$@" -Ccode-model=medium

[ -z "${LOONGSMITH_RUST_SYSROOT-}" ] || set -- "$@" --sysroot "$LOONGSMITH_RUST_SYSROOT"
# The start files and the C library are the system's.
case " $* " in *loongarch64-unknown-linux-musl" "*) set -- "$@" -Clink-self-contained=no ;; esac

if [ -n "$compiles" ]; then
    for argument; do
        case $argument in
        -Ctarget[-_]* | -Ccode[-_]model=* | -Copt[-_]level=* | -Clto* | -Cpanic=*) recorded="$recorded $argument" ;;
        esac
    done
    echo "rustc$recorded" >>"${LOONGSMITH_FLAG_LOG:-/dev/null}"
fi
exec "$LOONGSMITH_RUSTC" "$@"
