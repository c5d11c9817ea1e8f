#!/bin/sh
# Writes one small sample of each format into the current directory. The fuzzer starts from these too.
set -e
cat > x.c <<'END'
#include <stdio.h>
void f(char *p) { __asm__ volatile("xvld $xr0,%0,0" :: "r"(p)); puts(p); }
END
loongarch64-linux-gnu-gcc -O2 -g -gz -fPIC -fdebug-prefix-map="$PWD"=. -c x.c
loongarch64-linux-gnu-gcc -shared -nostartfiles x.o -o x.so \
    -Wl,-soname,x.so,-rpath,/usr/lib,-z,max-page-size=16384,-z,noseparate-code,-z,norelro,--hash-style=both
cp x.o y.o
loongarch64-linux-gnu-ar rcs x.a x.o y.o
zip -q x.zip x.c x.so
tar -b1 -cf x.tar --mtime=@0 x.c x.so
gzip -kn x.tar x.so
(printf '#!/bin/sh\nexit\n'; cat x.tar.gz) > x.run
xz -k x.tar
zstd -q x.tar
bzip2 -k x.tar
printf 'x.c\nx.so\n' | cpio --quiet -o -H newc > x.cpio

mkdir -p wheel/x-1.dist-info deb/DEBIAN
cp x.so wheel
printf 'Wheel-Version: 1.0\nTag: py3-none-linux_loongarch64\n' > wheel/x-1.dist-info/WHEEL
python3 -m wheel pack wheel
cp x.so deb
printf 'Package: x\nVersion: 1\nArchitecture: loong64\nMaintainer: m\nDescription: d\n' > deb/DEBIAN/control
dpkg-deb -b deb x.deb

printf '%s\n' 'Name: x' 'Version: 1' 'Release: 1' 'Summary: d' 'License: MIT' 'AutoReqProv: no' '%description' d \
    '%install' "cp $PWD/x.c $PWD/x.so %{buildroot}" '%files' /x.c /x.so > x.spec
package() {
    rpmbuild -bb --quiet --target loongarch64 -D "_topdir $PWD/top" -D "_tmppath $PWD/top" -D "_dbpath $PWD/top/db" -D '_build_id_links none' \
        -D '__os_install_post %{nil}' -D 'debug_package %{nil}' -D "_binary_payload $2" -D "_rpmformat $3" x.spec
    mv top/RPMS/*/x-1-1.*.rpm "$1"
}
package x.rpm w6.gzdio 4
package plain.rpm w.ufdio 6
rm -r wheel deb top x.spec x.c y.o
