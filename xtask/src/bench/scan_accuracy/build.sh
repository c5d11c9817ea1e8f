#!/bin/sh
# Builds a copy of the tree as its own files ask, with $CC and $CXX, and goes on after each error.
# Usage: build.sh NAME [TRIPLE]. The log is $SRC/NAME.log.
work=/tmp/$1 bin=/tmp/$1-bin triple=${2-}
mkdir "$bin" && cp -a "$SRC/tree" "$work" && cd "$work" || exit
log=$SRC/$1.log
exec >>"$log" 2>&1
# Build files take these for their own.
unset JOBS PREFIX PROFILE SRC WORLD

# Old sources name the compiler themselves, and do not meet GCC 15's defaults on any CPU. -Og saves time.
compiler() {
    printf '#!/bin/sh\nPATH=%s exec sh %s %s %s "$@" -Og -g0 -w\n' "$PATH" "$PORT_DIR/compiler.sh" "$2" "$3" >"$bin/$1"
    chmod +x "$bin/$1"
}
for name in cc gcc; do compiler $name "$CC" '-std=gnu17 -fcommon -fpermissive'; done
for name in c++ g++; do compiler $name "$CXX" '-fpermissive'; done
for name in ar as ld nm objcopy ranlib strip; do
    [ -z "$triple" ] || ln -s "$(command -v "$triple-$name")" "$bin/$name"
done
if [ -n "$triple" ]; then
    export PKG_CONFIG_LIBDIR="/usr/lib/$triple/pkgconfig:/usr/share/pkgconfig"
    # shellcheck disable=SC2016 # the script expands it
    printf '#!/bin/sh\n/usr/bin/uname "$@" | sed s/%s/loongarch64/g\n' "$(uname -m)" >"$bin/uname"
    printf '#!/bin/sh\necho loongarch64\n' >"$bin/arch"
    chmod +x "$bin/uname" "$bin/arch"
fi
export PATH="$bin:$PATH" CC=gcc CXX=g++ LC_ALL=C
configured() {
    [ -z "$triple" ] || mkdir "$bin/stubs"
    STUBS=$bin/stubs "$@"
}

has_build() {
    for name in configure configure.ac configure.in Makefile makefile GNUmakefile CMakeLists.txt meson.build setup.py; do
        [ ! -f "$1/$name" ] || return 0
    done
    return 1
}
for top in . src source; do
    if has_build $top; then
        cd $top || exit
        break
    fi
done
if [ -f configure.ac ] || [ -f configure.in ] || [ -f configure ]; then
    find . -exec touch -d @1000000000 {} +
    [ -f configure ] || autoreconf --install || NOCONFIGURE=1 sh autogen.sh || autoreconf --install --force
    find . -name config.sub -o -name config.guess | while read -r script; do
        case $script in
        *.sub) sh "$script" "${triple:-x86_64-linux-gnu}" ;;
        *) sh "$script" ;;
        esac >/dev/null 2>&1 && continue
        # It is a fault only if the build runs it.
        rm -f "$script"
        printf '#!/bin/sh\necho "%s: error: it does not know this CPU" >>%s\nexec /usr/share/misc/%s "$@"\n' \
            "$script" "$log" "${script##*/}" >"$script"
        chmod +x "$script"
    done
    chmod +x configure
    host=$(grep -q -e --host configure && echo "$triple")
    ./configure ${host:+--host="$host"} && configured make -k
elif [ -f CMakeLists.txt ]; then
    cmake -B _build -DCMAKE_BUILD_TYPE=Release -DCMAKE_POLICY_VERSION_MINIMUM=3.5 && configured make -k -C _build
elif [ -f meson.build ]; then
    meson setup _build && configured ninja -j1 -k0 -C _build
elif [ -f setup.py ]; then
    configured python3 "$PORT_DIR/extensions.py" "$triple"
else
    configured make -k
fi
echo "status $?"
