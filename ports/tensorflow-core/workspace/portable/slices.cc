// Upstream has a file for each rank of Slice and of StridedSlice. Their include guards keep them from being joined.

#define EIGEN_USE_THREADS
#define STRIDED_SLICE_INSTANTIATE_DIM 0
#include "tensorflow/core/kernels/strided_slice_op_impl.h"

namespace tensorflow {

#define RANK(T, N)                                  \
  template struct functor::Slice<CPUDevice, T, N>;  \
  INSTANTIATE_DIM0_AND_UP_HANDLERS(CPUDevice, T, N) \
  INSTANTIATE_DIM1_AND_UP_HANDLERS(CPUDevice, T, N)
#define RANKS(T) RANK(T, 1) RANK(T, 2) RANK(T, 3) RANK(T, 4) RANK(T, 5) RANK(T, 6) RANK(T, 7) RANK(T, 8)

TF_CALL_ALL_TYPES(RANKS)

}  // namespace tensorflow
