#!/bin/sh
# Copies upstream's tests and works out on this machine what they should print.
set -eu
cd "$CHECK_DIR"
cp -R "$SRC/tests" .
chmod -R u+w tests
[ "$LOONGSMITH_SYSTEM" = static ] || $CC -shared -o tests/ports/unix/ffi_lib.so tests/ports/unix/ffi_lib.c

# run-tests.py takes one path for the interpreter.
cat >micropython <<'END'
#!/bin/sh
exec "$RUNNER" "$PREFIX/bin/micropython" "$@"
END
chmod +x micropython

python3 "$PORT_DIR/checks/suite.py" prepare tests
