"""Builds the extensions of ./setup.py, and goes on after each error. Usage: extensions.py TRIPLE, which may be empty."""

import os
import platform
import runpy
import sys

import setuptools  # noqa: F401 (it supplies distutils)
from distutils.command.build_ext import build_ext
from distutils.unixccompiler import UnixCCompiler

triple, failures = sys.argv[1], []
if triple:
    cpu, real = triple.split("-")[0], os.uname()
    os.uname = lambda: os.uname_result((*real[:4], cpu))
    platform.machine = lambda: cpu


def going_on(method):
    def call(*arguments, **named):
        try:
            return method(*arguments, **named)
        except Exception as error:
            failures.append(error)
            print(error, flush=True)

    return call


UnixCCompiler._compile = going_on(UnixCCompiler._compile)
build_ext.build_extension = going_on(build_ext.build_extension)
# This Python's own flags are x86's.
os.environ.update(CFLAGS="-DNDEBUG", CXXFLAGS="-DNDEBUG", LDSHARED="gcc -shared", LDCXXSHARED="g++ -shared")
sys.argv, sys.path[0] = ["setup.py", "build_ext"], os.getcwd()
runpy.run_path("setup.py", run_name="__main__")
sys.exit(bool(failures))
