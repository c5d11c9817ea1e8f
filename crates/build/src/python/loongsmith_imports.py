"""`python -m loongsmith_imports PROJECT` imports each extension module of an installed project, other than its tests."""

import importlib
import importlib.machinery
import importlib.metadata
import sys


def main(project: str) -> None:
    # A plain `.so` may be a library that the wheel carries.
    suffixes = tuple(suffix for suffix in importlib.machinery.EXTENSION_SUFFIXES if suffix != ".so")
    files = [file for file in importlib.metadata.files(project) or [] if file.name.endswith(suffixes)]
    modules = [(*file.parts[:-1], file.name.partition(".")[0]) for file in files if "tests" not in file.parts]
    if not modules:
        sys.exit(f"error: the wheel of {project} has no extension")
    for module in modules:
        importlib.import_module(".".join(module))


if __name__ == "__main__":
    main(sys.argv[1])
