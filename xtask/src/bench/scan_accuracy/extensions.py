"""Builds the extensions of ./setup.py, and goes on after each error. Usage: extensions.py TRIPLE, which may be empty."""

import os
import platform
import runpy
import sys
from typing import Any

import setuptools  # noqa: F401 (it supplies distutils)
from distutils.command.build_ext import build_ext
from distutils.unixccompiler import UnixCCompiler

triple, failures = sys.argv[1], []
if triple:
    cpu, real = triple.split("-")[0], os.uname()
    os.uname = lambda: os.uname_result((*real[:4], cpu))
    platform.machine = lambda: cpu


def go_on_after(owner: type, name: str) -> None:
    method = getattr(owner, name)

    def call(*arguments: Any, **named: Any) -> Any:
        try:
            return method(*arguments, **named)
        except Exception as error:
            failures.append(error)
            print(error, flush=True)

    setattr(owner, name, call)


go_on_after(UnixCCompiler, "_compile")
go_on_after(build_ext, "build_extension")
# This Python's own flags are x86's.
os.environ.update(CFLAGS="-DNDEBUG", CXXFLAGS="-DNDEBUG", LDSHARED="gcc -shared", LDCXXSHARED="g++ -shared")
sys.argv, sys.path[0] = ["setup.py", "build_ext"], os.getcwd()
runpy.run_path("setup.py", run_name="__main__")
sys.exit(bool(failures))
