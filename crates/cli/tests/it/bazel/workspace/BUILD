load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@rules_python//python:defs.bzl", "py_library")

config_setting(
    name = "loongarch64",
    values = {"cpu": "loongarch64"},
)

cc_binary(
    name = "tool",
    srcs = select({":loongarch64": ["tool.cc"]}),
)

genrule(
    name = "header",
    outs = ["tool.h"],
    # A tool that needs the shared C++ runtime was not linked as the target is.
    cmd = "! grep -q 'libstdc++[.]so' $(location :tool) && $(location :tool) >$@",
    tools = [":tool"],
)

cc_binary(
    name = "hello",
    srcs = select({":loongarch64": ["hello.cc", "tool.h"]}),
    deps = ["@answer", "@fetched"],
)

py_library(
    name = "python",
    deps = ["@pypi_grpcio//:pkg"],
)
