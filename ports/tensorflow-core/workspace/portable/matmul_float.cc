// Upstream's matmul_op_real.cc has fourteen combinations of types, whatever types the build has.

#include "tensorflow/core/kernels/matmul_op_impl.h"

namespace tensorflow {
REGISTER_BATCH_MATMUL_CPU(float);
REGISTER_BATCH_MATMUL_TOUT_CPU(float, float, float);
}  // namespace tensorflow
