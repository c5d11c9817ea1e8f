# Only the compiler is wanted. Debian's own file also insists on all of clang's static libraries.
add_executable(clang IMPORTED)
set_property(TARGET clang PROPERTY IMPORTED_LOCATION /usr/lib/llvm-22/bin/clang)
