"""The default kernels: what ordinary vision models need, for float, int32 and bool. `elementwise.cc` has the arithmetic."""

# The runtime has two kernels of `dataset_ops`, and complains at each start if their ops are unknown.
OPS = ["array_ops", "control_flow_ops", "dataset_ops", "function_ops", "functional_ops", "image_ops", "math_ops", "nn_ops", "no_op", "sendrecv_ops"]

_CASTS = "bfloat bool complex128 complex64 double float float8 half int16 int32 int64 int8 uint16 uint32 uint64 uint8"

KERNELS = """
    argmax_op avgpooling_op bias_op cast_op concat_lib_cpu concat_op constant_op control_flow_ops conv_ops conv_ops_float
    cwise_op_leakyrelu cwise_ops_common deep_conv2d depthwise_conv_op fill_functor function_ops fused_batch_norm_op
    identity_n_op identity_op maxpooling_op no_op pack_op pad_op reduction_ops_common reduction_ops_max reduction_ops_mean
    reduction_ops_sum relu_op reshape_op sendrecv_ops shape_ops slice_op softmax_op split_lib_cpu split_op strided_slice_op
    transpose_functor_cpu transpose_op
""".replace("\n", " ").split(" ") + (
    ["cast_op_impl_" + type for type in _CASTS.split(" ")] +
    ["image/resize_bilinear_op", "image/resize_nearest_neighbor_op"]
)
