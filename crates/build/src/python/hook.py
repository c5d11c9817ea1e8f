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


def record_extensions(file: str) -> None:
    """setuptools may drop an optional extension before any compiler sees it, so its own list is evidence too."""
    distribution = importlib.import_module("setuptools.dist").Distribution
    run_commands = distribution.run_commands

    def run_and_record(self: Any) -> None:
        # A command that raises may be run again without the extensions.
        with open(file, "a", encoding="utf-8") as stream:
            for one in [*(self.ext_modules or []), *(getattr(self, "rust_extensions", None) or [])]:
                sources = [os.path.abspath(source) for source in getattr(one, "sources", [])]
                optional = bool(getattr(one, "optional", False))
                print(json.dumps({"name": one.name, "sources": sources, "optional": optional}), file=stream)
        run_commands(self)

    distribution.run_commands = run_and_record


def refuse_unmet(asked: list[str], pip: str) -> None:
    """Fails if the environment lacks one of these requirements, and lists those in a file for loongsmith."""
    sys.path.append(pip)
    parse = importlib.import_module("pip._vendor.packaging.requirements").Requirement
    sys.path.pop()
    metadata = importlib.import_module("importlib.metadata")

    def is_met(text: str) -> bool:
        wanted = parse(text)
        if wanted.name in os.environ["LOONGSMITH_DYNAMIC_REQUIRES"].split():
            return True
        if wanted.marker and not wanted.marker.evaluate():
            return True
        found = metadata.distributions(name=wanted.name)
        return any(wanted.specifier.contains(one.version, prereleases=True) for one in found)

    if unmet := [text for text in asked if not is_met(text)]:
        with open(f"{os.path.dirname(__file__)}/unmet-requirements.json", "w", encoding="utf-8") as stream:
            json.dump(unmet, stream)
        sys.exit(f"error: the backend also needs {', '.join(unmet)}; pin that in the step's `requires`")


def ask_for_requirements(backend: Any, request: dict[str, Any]) -> None:
    """In a child, since a hook may leave state behind. A new interpreter would take seconds to import the backend."""
    if not os.fork():
        if asked := backend.get_requires_for_build_wheel(request["settings"]):
            refuse_unmet(asked, request["pip"])
        sys.exit()
    if os.wait()[1]:
        sys.exit(1)


def main() -> None:
    request = json.loads(sys.argv.pop())
    if importlib.util.find_spec("Cython") and os.path.isfile("setup.py"):
        vars(importlib.import_module("Cython.Build.Dependencies"))["cythonize_one"] = cythonize_on_host
    sys.path[:0] = map(os.path.abspath, request.get("backend-path", []))
    module, _, names = request["build-backend"].partition(":")
    backend: Any = functools.reduce(getattr, filter(None, names.split(".")), importlib.import_module(module))
    if "LOONGSMITH_DYNAMIC_REQUIRES" in os.environ and hasattr(backend, "get_requires_for_build_wheel"):
        ask_for_requirements(backend, request)
    if "setuptools" in sys.modules:
        record_extensions(request["declared"])
    backend.build_wheel(request["directory"], request["settings"])


if __name__ == "__main__":
    main()
