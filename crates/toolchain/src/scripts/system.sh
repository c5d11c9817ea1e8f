# shellcheck shell=sh disable=SC2154
# Part of a wrapper. Debian's cross compiler ignores `--sysroot` in favour of its own directories, so each is named.
unset sysroot is_cxx with_c with_cxx previous left
sysroot=@SYSROOT@ is_cxx=@IS_CXX@ with_c=1 with_cxx=1 previous='' left=$#

# Whether a response file has a word that matters below. Any other stays a file, as it may be too long for a command line.
matters() {
    grep -Eqs -e "(^|[[:space:]\"'])(@|-x|-nostdinc|(-[[:alpha:]]+[\"']?)?/(usr|lib))" \
        -e '\.(cc|cp|cpp|cxx|c\+\+|C|hh|hpp)([^[:alnum:]_./+-]|$)' -- "$1"
}

while [ "$left" -gt 0 ]; do
    argument=$1 left=$((left - 1))
    shift
    # A directory or library of the build root stands for the system's own, as it would in a build on that system.
    case $previous:$argument in
    -I:/usr/include* | -isystem:/usr/include* | -idirafter:/usr/include* | -iquote:/usr/include* | -include:/usr/include/* | \
        -I:/usr/loongarch64* | -isystem:/usr/loongarch64* | -L:/usr/loongarch64* | -L:/usr/lib* | -L:/lib*)
        argument=$sysroot$argument
        ;;
    -x:c++*) is_cxx=1 ;;
    -x:c | -x:assembler*) is_cxx='' ;;
    -o:*) ;;
    *)
        case $argument in
        -I/usr/include* | -isystem/usr/include* | -idirafter/usr/include* | -iquote/usr/include* | \
            -I/usr/loongarch64* | -isystem/usr/loongarch64* | -L/usr/loongarch64* | -L/usr/lib* | -L/lib*)
            argument=${argument%%/*}$sysroot/${argument#*/}
            ;;
        /usr/lib*.a | /usr/lib*.so | /usr/lib*.so.* | /lib*.a | /lib*.so | /lib*.so.* | /usr/loongarch64*) argument=$sysroot$argument ;;
        -dumpmachine | -print-multiarch | --print-multiarch) exec echo @TRIPLE@ ;;
        -nostdinc) with_c='' with_cxx='' ;;
        -nostdinc++) with_cxx='' ;;
        -xc++* | *.cc | *.cp | *.cpp | *.cxx | *.c++ | *.C | *.hh | *.hpp) is_cxx=1 ;;
        -xc | -xassembler*) is_cxx='' ;;
        @*)
            if matters "${argument#@}"; then
                left=$((left - $#))
                eval "set -- $(quoted_words "${argument#@}") \"\$@\""
                left=$((left + $#))
                continue
            fi
            ;;
        esac
        ;;
    esac
    previous=$argument
    set -- "$@" "$argument"
done
[ -z "$is_cxx" ] || [ -z "$with_cxx" ] || set -- "$@" @CXX_HEADERS@
[ -z "$with_c" ] || set -- "$@" -nostdinc @C_HEADERS@
# distcc would keep a compilation with `-specs` at home.
[ -n "$no_link" ] || set -- @LINK_FLAGS@ "$@"
