#!/bin/sh
# Gathers upstream's test of the interpreter, and makes what Bazel would have made for it.
set -eu
lite=$SRC/tensorflow/lite
mkdir -p python/testdata testdata
cp "$lite/python/interpreter_test.py" "$PORT_DIR/checks/conftest.py" python
cp "$lite/python/testdata/pc_conv.bin" python/testdata
cp "$lite/testdata/sparse_tensor.bin" testdata

cd python/testdata
/usr/bin/python3.13 "$PORT_DIR/checks/tiny_models.py"
flatc --no-warnings --binary "$lite/schema/schema.fbs" ./*.json

set -- -O0 -shared -std=c++17 -I"$SRC" -I"$SRC/vendor/flatbuffers/include"
$CXX "$@" "$lite/python/testdata/test_delegate.cc" "$DEP_TFLITE/lib/libtensorflow-lite.a" -o test_delegate.so
$CXX "$@" -I"$SRC/vendor/pybind11/pybind11/include" -I"$DEP_CPYTHON/include/python3.13" \
    "$lite"/python/testdata/test_registerer*.cc -o ../_pywrap_test_registerer.so
