"""`python -m loongsmith_imports PROJECT...` loads the code of installed projects, and reports on each module.

A module that needs a project which is not installed is optional, and is skipped. With `--pure` the projects need have no
native code, and their top-level packages are imported.
"""

import ctypes
import importlib
import importlib.metadata
import os
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

NOT_FOR_USERS = {"test", "tests", "testing", "doc", "docs", "examples", "benchmarks", "conftest", "setup"}


def report(status: str, name: str) -> None:
    print(status, name, flush=True)
    if "RESULTS" in os.environ:
        with open(os.environ["RESULTS"], "a", encoding="utf-8") as stream:
            print(status, name, file=stream)


def is_optional(error: BaseException | None, own: set[str]) -> bool:
    """Whether it comes of a missing module that is not the project's."""
    while error and not isinstance(error, ModuleNotFoundError):
        error = error.__cause__ or error.__context__
    return isinstance(error, ModuleNotFoundError) and (error.name or "").partition(".")[0] not in {*own, ""}


def load(module: str, file: Path | None, own: set[str]) -> str:
    try:
        if file and b"PyInit" not in file.read_bytes() and b"PyModExport" not in file.read_bytes():
            # A library for ctypes, whose package may first load what it needs.
            if "." in module:
                importlib.import_module(module.partition(".")[0])
            ctypes.CDLL(str(file), os.RTLD_NOW)
        else:
            importlib.import_module(module)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        # Pure code is as its authors published it, and may well need settings or another platform.
        return "skip" if file is None or is_optional(error, own) else "fail"
    return "pass"


def results(project: str, is_pure: bool) -> Iterator[tuple[str, str]]:
    files = importlib.metadata.files(project) or []
    own = {file.parts[0].partition(".")[0] for file in files if file.suffix in (".py", ".so")}
    modules: dict[str, Path | None] = {}
    for file in files:
        parts = [*file.parts[:-1], file.name.partition(".")[0]]
        if file.suffix == ".so" and NOT_FOR_USERS.isdisjoint(parts) and not parts[0].endswith(".libs"):
            modules[".".join(parts)] = Path(str(file.locate()))
    if is_pure:
        modules |= dict.fromkeys(sorted(name for name in own - NOT_FOR_USERS if name.isidentifier()))
    elif not modules:
        yield "skip", f"{project}, which has no extension"
    for module, path in modules.items():
        # A wheel for any machine may have some machines' helpers.
        yield "skip" if is_pure and path else load(module, path, own), module


def main(arguments: list[str]) -> None:
    is_pure, statuses = arguments[0] == "--pure", set()
    for project in arguments[is_pure:]:
        for status, name in results(project, is_pure):
            report(status, name)
            statuses.add(status)
    sys.exit("fail" in statuses)


if __name__ == "__main__":
    main(sys.argv[1:])
