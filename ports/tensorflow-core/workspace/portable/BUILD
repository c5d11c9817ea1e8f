load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//tensorflow:tensorflow.bzl", "tf_copts")
load("//tensorflow/core/platform:build_config.bzl", "tf_portable_deps_no_runtime", "tf_portable_proto_lib")
load(":joined.bzl", "joined_library")
load(":kernels.bzl", "KERNELS", "OPS")

config_setting(
    name = "all_kernels",
    define_values = {"kernels": "all"},
)

# The sources of upstream's portable_tensorflow_lib_lite.
joined_library(
    name = "runtime",
    srcs = ["//tensorflow/core:mobile_srcs"],
    apart = [
        "/c/tf_tensor.cc",
        "/common_runtime/function.cc",
        "/eager/context.cc",
        "/function_utils.cc",
        "/graph_view.cc",
        "/lower_case_op.cc",
        "/lower_if_op.cc",
        "/lower_while_op.cc",
        "/common_runtime/memory_types.cc",
        "/random_inputstream.cc",
    ],
    at_once = 40,
    copts = ["-O1"],
    defines = ["IS_MOBILE_PLATFORM"] + select({
        # This turns on all types.
        ":all_kernels": ["SUPPORT_SELECTIVE_REGISTRATION"],
        "//conditions:default": [],
    }),
    local_defines = select({
        ":all_kernels": [],
        "//conditions:default": [r"""'TF_MISSING_KERNEL_HINT="\nThis is the port tensorflow-core with its default kernels. Build it with `--set kernels=all` for more."'"""],
    }),
    textual_hdrs = ["//tensorflow/core/config:flags_headers_filegroup"],
    deps = [
        "//tensorflow/core:mobile_additional_lib_deps",
        "//tensorflow/core/platform:resource",
        "//tensorflow/core/util:stats_calculator_portable",
        "@zlib",
    ] + tf_portable_proto_lib() + tf_portable_deps_no_runtime(),
)

cc_library(
    name = "ops",
    srcs = ["//tensorflow/core/ops:%s.cc" % name for name in OPS],
    copts = tf_copts() + ["-O1"],
    deps = [":runtime"],
    alwayslink = True,
)

joined_library(
    name = "kernels",
    srcs = ["//tensorflow/core/kernels%s%s.cc" % (("/", name.replace("/", ":")) if "/" in name else (":", name)) for name in KERNELS if name] + [
        "elementwise.cc",
        "matmul_float.cc",
        "//tensorflow/core/kernels:sparse_matmul_op.cc",
    ],
    apart = ["/cast_op.cc", "/cwise_", "/deep_conv2d.cc", "/elementwise.cc"],
    at_once = 12,
    textual_hdrs = [
        "//tensorflow/core/kernels:portable_all_ops_textual_hdrs",
        "//tensorflow/core/kernels:portable_core_ops",
        "//tensorflow/core/kernels:portable_extended_ops",
        "//tensorflow/core/kernels:sparse_matmul_op.h",
    ],
    deps = [":runtime"],
)

cc_library(
    name = "slices",
    srcs = ["slices.cc", "//tensorflow/core/kernels:inplace_ops.cc"],
    copts = tf_copts(),
    deps = [":kernels"],
    alwayslink = True,
)

# Upstream's portable runtime uses these, but lists only their headers.
cc_library(
    name = "flags",
    srcs = ["//tensorflow/core/config:flag_defs.cc", "//tensorflow/core/config:flags.cc"],
    copts = tf_copts(),
    deps = [":runtime"],
    alwayslink = True,
)

# The sources of upstream's portable_tensorflow_lib, with the sparse product, which that lacks.
cc_library(
    name = "whole_list",
    srcs = [
        "//tensorflow/core:portable_op_registrations_and_gradients",
        "//tensorflow/core/kernels:portable_core_ops",
        "//tensorflow/core/kernels:portable_extended_ops",
        "//tensorflow/core/kernels:sparse_matmul_op.cc",
        "//tensorflow/core/kernels:sparse_matmul_op.h",
    ],
    copts = tf_copts(),
    textual_hdrs = ["//tensorflow/core/kernels:portable_all_ops_textual_hdrs"],
    deps = [
        ":runtime",
        "//tensorflow/core:portable_gif_internal",
        "//tensorflow/core:portable_jpeg_internal",
        "//tensorflow/core/lib/png:png_io",
        "//tensorflow/core/platform:strong_hash",
        "//tensorflow/core/protobuf:autotuning_proto_cc",
        "//tensorflow/core/util/quantization:uniform_quant_ops_attr_proto_cc",
        "//third_party/fft2d:fft2d_headers",
        "@fft2d",
        "@icu//:common",
    ],
    alwayslink = True,
)

cc_binary(
    name = "libtensorflow.so",
    additional_linker_inputs = ["//tensorflow/c:version_script.lds"],
    linkopts = [
        "-Wl,--version-script,$(location //tensorflow/c:version_script.lds)",
        "-Wl,-soname,libtensorflow.so",
        "-Wl,-z,defs",
    ],
    linkshared = True,
    deps = [":flags"] + select({
        ":all_kernels": [":whole_list"],
        "//conditions:default": [":kernels", ":ops", ":slices"],
    }),
)
