"""Compiles several files as one. Most of a TensorFlow file's time goes into the headers that all of them include."""

load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tensorflow:tensorflow.bzl", "tf_copts")

def _join(context):
    sources = sorted([file.path for file in context.files.srcs if file.extension == "cc"])
    apart = [[path for path in sources if part in path] for part in context.attr.apart]
    taken = [path for group in apart for path in group]
    size = context.attr.at_once
    groups = [[path for path in sources[at:at + size] if path not in taken] for at in range(0, len(sources), size)]
    files = []
    for group in [group for group in apart + groups if group]:
        # Named after its first file, so that it is not compiled again when another group changes.
        file = context.actions.declare_file("%s/%s" % (context.label.name, group[0].replace("/", "-")))

        # Eigen's thread pool is declared only if this is set when Eigen is first included.
        lines = ["#define EIGEN_USE_THREADS"] + ['#include "%s"' % path for path in group]
        context.actions.write(file, "\n".join(lines) + "\n")
        files.append(file)
    return DefaultInfo(files = depset(files))

join = rule(_join, attrs = {"srcs": attr.label_list(allow_files = True), "apart": attr.string_list(), "at_once": attr.int()})

def joined_library(name, srcs, at_once, apart = [], copts = [], textual_hdrs = [], **kwargs):
    """A library that is linked whole. The files whose paths hold one of `apart` are joined only with each other, since their local names clash."""
    join(name = name + "_joined", srcs = srcs, apart = apart, at_once = at_once)
    cc_library(
        name = name,
        srcs = [name + "_joined"],
        textual_hdrs = srcs + textual_hdrs,
        copts = tf_copts() + copts,
        alwayslink = True,
        **kwargs
    )
