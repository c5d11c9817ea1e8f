"""Unpacks the Python that TensorFlow's repository settings name."""

BUILD = """
load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

exports_files(["bin/python{version}"])

cc_library(name = "headers", hdrs = glob(["include/**"]), includes = ["include/python{version}"])
"""

def _unpack(context):
    version, url, sha256, prefix = [
        context.os.environ["HERMETIC_PYTHON_" + name]
        for name in ["VERSION", "URL", "SHA256", "PREFIX"]
    ]
    context.download_and_extract(url, sha256 = sha256, stripPrefix = prefix)
    context.file("BUILD", BUILD.format(version = version))

hermetic_python = repository_rule(_unpack)
