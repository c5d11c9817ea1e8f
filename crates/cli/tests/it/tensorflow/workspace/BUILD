load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "libframework.so",
    srcs = [
        "framework.cc",
        "framework.h",
    ],
    linkopts = ["-Wl,-soname,libframework.so"],
    linkshared = True,
)

cc_binary(
    name = "tensorflow.so",
    srcs = [
        "framework.h",
        "libframework.so",
        "version.cc",
    ],
    linkopts = ["-Wl,-rpath,$$ORIGIN"],
    linkshared = True,
    deps = [
        "@pypi_numpy//:numpy_headers",
        "@python//:headers",
    ],
)

genrule(
    name = "wheel",
    srcs = [
        "libframework.so",
        "pack.py",
        "tensorflow.so",
        "@pypi_ml_dtypes//:whl",
        "@pypi_scipy//:whl",
    ],
    outs = ["wheel_house/tensorflow-2.21.0-cp313-cp313-linux_loongarch64.whl"],
    cmd = "$(location @python//:bin/python3.13) $(location pack.py) $@ $(location @pypi_ml_dtypes//:whl) $(location tensorflow.so) $(location libframework.so)",
    tools = ["@python//:bin/python3.13"],
)
