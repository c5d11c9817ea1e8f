#!/bin/sh
# setup.sh SCRIPT ARGUMENT...: has the script write graphs. If Google's x86-64 wheel is here, its library then says what
# each must give, through the very program that is checked.
set -eu
mkdir /tmp/python
for name in attr_value full_type function graph graph_debug_info node_def op_def resource_handle tensor tensor_shape types versions; do
    protoc -I"$SRC" --python_out=/tmp/python "$SRC/tensorflow/core/framework/$name.proto"
done
script=$1
shift
PYTHONPATH=/tmp/python /usr/bin/python3 -B "$script" "$@"
rm -f ./*.safetensors
$CC "$PORT_DIR/checks/compare.c" -o compare -lm

set -- tensorflow_cpu-*.whl
[ -e "$1" ] || exit 0
unzip -qj "$1" 'tensorflow/libtensorflow_*.so.2' -d /tmp/x86-64
rm "$1"
[ "$(uname -m)" = x86_64 ] || exit 0
$CC_FOR_BUILD "$PORT_DIR"/run-graph/*.c -I"$PREFIX/include" /tmp/x86-64/*.so.2 -Wl,-rpath,/tmp/x86-64 -o /tmp/x86-64/run
for graph in *.pb; do
    TF_CPP_MIN_LOG_LEVEL=2 sh "$PORT_DIR/checks/one.sh" "${graph%.pb}" "${graph%.pb}.expected" /tmp/x86-64/run
done
rm -r /tmp/x86-64
