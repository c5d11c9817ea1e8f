"""Calls a build backend. This is the one script that runs on the target's Python."""

import functools
import importlib
import importlib.util
import json
import os
import pickle
import subprocess
import sys
from typing import Any

ON_HOST = """
import pickle, sys
from Cython.Build.Dependencies import cythonize_one
from Cython.Compiler import Options
arguments, keywords, options, path = pickle.load(sys.stdin.buffer)
# Cython looks there for the .pxd files of other packages.
sys.path += path
vars(Options).update(options)
cythonize_one(*arguments, **keywords)
"""


def cythonize_on_host(*arguments: Any, **keywords: Any) -> None:
    """`cythonize()` translates inside the backend's process, where it would be emulated."""
    # A setup.py may have changed this module's settings.
    settings = vars(importlib.import_module("Cython.Compiler.Options"))
    plain = (bool, int, str, type(None))
    options = {
        name: value for name, value in settings.items() if name[:2] != "__" and isinstance(value, plain)
    }
    options["_directive_defaults"] = settings["get_directive_defaults"]()
    command = [os.environ["LOONGSMITH_HOST_PYTHON"], "-P", "-c", ON_HOST]
    subprocess.run(command, input=pickle.dumps((arguments, keywords, options, sys.path)), check=True)


def main() -> None:
    request = json.loads(sys.argv.pop())
    if importlib.util.find_spec("Cython") and os.path.isfile("setup.py"):
        vars(importlib.import_module("Cython.Build.Dependencies"))["cythonize_one"] = cythonize_on_host
    sys.path[:0] = map(os.path.abspath, request.get("backend-path", []))
    module, _, names = request["build-backend"].partition(":")
    backend: Any = functools.reduce(getattr, filter(None, names.split(".")), importlib.import_module(module))
    backend.build_wheel(request["folder"], request["settings"])


if __name__ == "__main__":
    main()
