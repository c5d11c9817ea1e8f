"""The `wheel` driver: a PEP 517 front end. It runs on the build machine, and the backend on the target's Python.

So a backend that asks its interpreter, or runs a test program, learns about the target and not the build machine.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import extensions
import tomllib
from install import INTERPRETER, PYTHON_PREFIX, SITE, STAGE, install
from repair import fail, repair

ENVIRONMENT = STAGE / "venv"
PYTHON = ENVIRONMENT / "bin" / INTERPRETER.name
LEGACY = {"build-backend": "setuptools.build_meta:__legacy__"}
# Translators whose output is the same for every machine. They run at the build machine's speed.
PORTABLE_COMPILERS = {"cython", "cythonize"}
# The one thing that Cython does ask of its machine, for `UNAME_MACHINE`.
AS_TARGET = """import platform, sys
_target = platform.uname_result(*platform.uname()[:4], "loongarch64")
platform.uname = lambda: _target
"""


def read_build_system() -> dict[str, Any]:
    project = Path("pyproject.toml")
    if not project.is_file() and not Path("setup.py").is_file():
        fail(f"{Path.cwd()} has neither pyproject.toml nor setup.py", "fix the step's `dir`")
    settings = tomllib.loads(project.read_text("utf-8-sig")) if project.is_file() else {}
    return {**LEGACY, **settings.get("build-system", {})}


def make_environment() -> None:
    site = ENVIRONMENT / SITE
    install(site)
    (ENVIRONMENT / "pyvenv.cfg").write_text(
        f"home = {INTERPRETER.parent}\ninclude-system-site-packages = false\n"
    )
    PYTHON.parent.mkdir()
    for name in ("python", "python3", PYTHON.name):
        PYTHON.with_name(name).symlink_to(INTERPRETER)
    host = STAGE / "host-python"
    host.write_text(f"#!/bin/sh\nPYTHONPATH='{STAGE / 'portable'}' exec '{sys.executable}' -s \"$@\"\n")
    host.chmod(0o755)
    # The rest of the environment comes last: it has the target's extensions, but also the .pxd files of its packages.
    (STAGE / "portable").mkdir()
    (STAGE / "portable/sitecustomize.py").write_text(f"{AS_TARGET}sys.path.append({str(site)!r})\n")
    for name in ("Cython", "cython.py"):
        (STAGE / "portable" / name).symlink_to(site / name)
    for script in sorted((site / "bin").glob("*")):
        first, _, rest = script.read_bytes().partition(b"\n")
        python = host if script.name in PORTABLE_COMPILERS else PYTHON
        program = PYTHON.with_name(script.name)
        is_python = first.startswith(b"#!") and b"python" in first
        program.write_bytes((f"#!{python}".encode() if is_python else first) + b"\n" + rest)
        program.chmod(0o755)
    os.environ["PATH"] = f"{PYTHON.parent}:{os.environ['PATH']}"
    os.environ["VIRTUAL_ENV"] = str(ENVIRONMENT)
    os.environ["PYO3_PYTHON"] = str(PYTHON)
    os.environ["LOONGSMITH_HOST_PYTHON"] = str(host)


def config_settings(arguments: list[str]) -> dict[str, str | list[str]]:
    """As pip's `--config-settings`: a key that repeats has a list."""
    lists: dict[str, list[str]] = {}
    for argument in arguments:
        key, _, value = argument.partition("=")
        lists.setdefault(key, []).append(value)
    return {key: values[0] if len(values) == 1 else values for key, values in lists.items()}


def main() -> None:
    system = read_build_system()
    made = STAGE / "made"
    # In `loongsmith shell` the step may run again.
    for directory in (ENVIRONMENT, STAGE / "portable", made, extensions.COMPILATIONS):
        shutil.rmtree(directory, ignore_errors=True)
    make_environment()
    made.mkdir()
    own_files = extensions.observe()
    places = {"directory": str(made), "declared": str(extensions.DECLARED), "pip": str(PYTHON_PREFIX / SITE)}
    request = json.dumps({**system, **places, "settings": config_settings(sys.argv[1:])})
    status = subprocess.run([PYTHON, "-P", STAGE / "hook.py", request], check=False).returncode
    if status:
        sys.exit(status if status > 0 else 128 - status)
    wheels = list(made.glob("*.whl"))
    if len(wheels) != 1:
        fail(f"the backend made {len(wheels)} wheels, not one", "see its output above")
    repair(wheels[0], extensions.linked_libraries())
    extensions.report(wheels[0], own_files)


if __name__ == "__main__":
    main()
