#!/bin/sh
# Builds a copy of the tree as its own files ask, with $CC and $CXX, and goes on after each error.
# Usage: build.sh NAME [TRIPLE]. The log is $SRC/NAME.log.
work=/tmp/$1 bin=/tmp/$1-bin triple=${2-}
mkdir "$bin" && cp -a "$SRC/tree" "$work" && cd "$work" || exit
exec >"$SRC/$1.log" 2>&1

# Old sources name the compiler themselves, and do not meet GCC 15's defaults on any CPU.
compiler() {
    printf '#!/bin/sh\nPATH=%s exec %s %s "$@" -g0 -w\n' "$PATH" "$2" "$3" >"$bin/$1"
    chmod +x "$bin/$1"
}
for name in cc gcc; do compiler $name "$CC" '-std=gnu17 -fcommon -fpermissive'; done
for name in c++ g++; do compiler $name "$CXX" '-fpermissive'; done
for name in ar as ld nm objcopy ranlib strip; do
    [ -z "$triple" ] || ln -s "$(command -v "$triple-$name")" "$bin/$name"
done
if [ -n "$triple" ]; then
    # shellcheck disable=SC2016 # the script expands it
    printf '#!/bin/sh\n/usr/bin/uname "$@" | sed s/%s/loongarch64/g\n' "$(uname -m)" >"$bin/uname"
    chmod +x "$bin/uname"
fi
export PATH="$bin:$PATH" CC=gcc CXX=g++

for name in configure* [Mm]akefile GNUmakefile CMakeLists.txt meson.build; do [ ! -f "$name" ] || top=.; done
cd "${top:-src}" || exit
if [ -f configure.ac ] || [ -f configure.in ] || [ -f configure ]; then
    find . -exec touch -d @1000000000 {} +
    [ -f configure ] || autoreconf --force --install
    find . -name config.sub -o -name config.guess | while read -r script; do
        case $script in
        *.sub) sh "$script" "${triple:-x86_64-linux-gnu}" ;;
        *) sh "$script" ;;
        esac >/dev/null 2>&1 && continue
        echo "$script: error: it does not know this CPU, and is replaced"
        cp "/usr/share/misc/${script##*/}" "$script"
    done
    chmod +x configure
    grep -q -e --host configure || triple=
    ./configure ${triple:+--host="$triple"} && make -k
elif [ -f CMakeLists.txt ]; then
    cmake -B _build -DCMAKE_POLICY_VERSION_MINIMUM=3.5 && make -k -C _build
elif [ -f meson.build ]; then
    meson setup _build && ninja -j1 -k0 -C _build
else
    make -k
fi
echo "status $?"
