#!/bin/sh
# Compiles TensorFlow's convolution from the headers in Google's wheel, less the wheel's own Eigen.
set -eu
unzip -q tensorflow_cpu-*.whl 'tensorflow/include/absl/*' 'tensorflow/include/tsl/*' 'tensorflow/include/xla/*' -d /tmp/wheel
rm tensorflow_cpu-*.whl
# Eigen without the patches needs the last definition, and with them ignores it.
$CXX -std=c++17 -w -DNDEBUG -DEIGEN_LSX_GEBP_NR=4 -I"$PREFIX/include/eigen3" -I/tmp/wheel/tensorflow/include \
    -c "$PORT_DIR/checks/convolution.cc" -o /tmp/convolution.o
# The wheel has no library for this CPU. Only a run on a thread pool, or an error, would call into one.
$NM --undefined-only --format=just-symbols /tmp/convolution.o | sed -En 's/^_Z[A-Z]+(4absl|3tsl).*/-Wl,--defsym,&=absent/p' >/tmp/absent
$CXX /tmp/convolution.o @/tmp/absent -pthread -o convolution
