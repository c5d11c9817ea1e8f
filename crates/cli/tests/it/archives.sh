#!/bin/sh
# Packs one tree in many ways into good/, and damages some of those in bad/.
set -eu
mkdir -p top good bad deb/DEBIAN
echo 'int main(void) { return 0; }' >'top/文 件.c'
ln 'top/文 件.c' top/twin.c
echo 'all:' >top/Makefile
echo 'int f(void) { return 1; }' | loongarch64-linux-gnu-gcc -shared -xc - -o top/lib.so

for format in gnu pax v7; do tar cf "good/$format.tar" --format="$format" top; done
for extension in gz bz2 xz zst; do tar caf "good/a.tar.$extension" top; done
(gzip <good/gnu.tar && head -c 512 /dev/zero) >good/padded.tar.gz
zip -qr good/a.zip top
python3 -m zipfile -c good/python.zip top
zip -qr -Z bzip2 good/bzip2.zip top
gzip <good/a.zip >good/a.zip.gz
find top | cpio --quiet -o -H newc >good/a.cpio
printf 'Package: demo\nVersion: 1\nArchitecture: loong64\nMaintainer: m\nDescription: d\n' >deb/DEBIAN/control
cp -a top deb
dpkg-deb -b deb good/a.deb

tar cf - top/Makefile top/lib.so | head -c 1024 >bad/between-members.tar
head -c 3000 good/gnu.tar >bad/inside-a-member.tar
(cat good/gnu.tar && seq 1000) >bad/trailing-junk.tar
for name in a.tar.gz a.tar.bz2 a.tar.xz a.tar.zst a.zip a.deb; do head -c -4 "good/$name" >"bad/cut-$name"; done
head -c 2000 good/a.cpio >bad/cut.cpio
(head -c -8 good/a.tar.gz && printf 'xxxxxxxx') >bad/checksum.tar.gz
zip -qr0 stored.zip top
sed 's/return 0/return 1/' stored.zip >bad/checksum.zip
zip -qr -P secret bad/encrypted.zip top
cp top/twin.c top/twin.h
zip -qr0 stored.zip top
sed 's,top/twin\.h,top/twin.c,g' stored.zip >bad/repeated-name.zip
truncate -s 1M top/lib.so
tar cSf bad/sparse.tar --format=pax top
echo '<html>404</html>' >bad/page.tar.gz
: >bad/empty.zip
