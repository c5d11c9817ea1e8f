#!/bin/sh
# Makes `bin/linked` and `bin/opens`, whose parts pass C++ objects to each other. Each asks for the runtime in its own way.
set -eu
checks=${0%/*}
mkdir -p bin lib/plugins
$CXX -shared "$checks/printer.cc" -static-libstdc++ -Wl,--exclude-libs,ALL -o lib/libprinter.so
echo "$checks/user.cc -Llib -lprinter $($CXX -print-file-name=libstdc++.a)" >/tmp/arguments
$CC -shared @/tmp/arguments -o lib/libuser.so
echo 'int use(void); int main(void) { return use(); }' >/tmp/linked.c
# shellcheck disable=SC2016 # it is for the loader
$CC /tmp/linked.c -Llib -luser -Wl,-rpath-link,lib,-rpath,'$ORIGIN/../lib' -o bin/linked

echo '{ global: print; local: *; };' >/tmp/plugin.map
$CXX -shared "$checks/plugin.cc" -Wl,--version-script=/tmp/plugin.map -o lib/plugins/plugin.so
$CXX "$checks/opens.cc" -o bin/opens -ldl
