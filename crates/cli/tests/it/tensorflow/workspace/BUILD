load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "tensorflow.so",
    srcs = ["version.cc"],
    linkshared = True,
    deps = ["@python//:headers"],
)

genrule(
    name = "wheel",
    srcs = [
        "pack.py",
        "tensorflow.so",
        "@pypi_scipy//:whl",
    ],
    outs = ["wheel_house/tensorflow-2.21.0-cp313-cp313-linux_loongarch64.whl"],
    cmd = "$(location @python//:bin/python3.13) $(location pack.py) $(location tensorflow.so) $@",
    tools = ["@python//:bin/python3.13"],
)
