"""Finds the extensions that a build lost without failing, from what the compilers did and not from the log's words."""

import json
import os
import re
import shlex
import zipfile
from dataclasses import dataclass
from pathlib import Path

STAGE = Path(__file__).parent
COMPILATIONS = STAGE / "compilations"
# hook.py writes here what a setuptools project declares.
DECLARED = STAGE / "declared.jsonl"
SOURCES = {".c", ".cc", ".cp", ".cpp", ".cxx", ".c++", ".C", ".s", ".S", ".sx"}
NO_CODE = {"-E", "-M", "-MM", "-fsyntax-only"}
PROBE_DIRECTORIES = {"CMakeScratch", "CMakeTmp", "meson-private"}
MODULE = re.compile(rb"\b(PyInit_\w+|PyModExport_\w+|PYBIND11_MODULE|NB_MODULE|BOOST_PYTHON_MODULE)\s*\(")
LIBRARY = re.compile(r"-l([^:]+)|(?:.*[/:])?lib([^/]+?)\.(?:a|so[.0-9]*)")
PROGRAM = re.compile(rb"^\s*(int\s+|void\s+)?main\s*\(", re.MULTILINE)


@dataclass
class Compilation:
    failed: bool
    inputs: list[Path]
    output: Path
    makes_code: bool
    # Without `lib` and the ending.
    libraries: set[str]

    @staticmethod
    def read(record: Path) -> "Compilation":
        status, directory, _, *given = map(os.fsdecode, record.read_bytes().split(b"\0")[:-1])
        argv = []
        for argument in given:
            response = Path(directory, argument[1:])
            is_response = argument.startswith("@") and response.is_file()
            argv += shlex.split(os.fsdecode(response.read_bytes())) if is_response else [argument]
        values = [(option, value) for option, value in zip(["", *argv], argv) if not value.startswith("-")]
        inputs = [
            Path(directory, value).resolve()
            for option, value in values
            if option not in ("-o", "-MT", "-MQ") and Path(value).suffix in {*SOURCES, ".o"}
        ]
        default = f"{inputs[0].stem}.o" if inputs and "-c" in argv else "a.out"
        output = Path(directory, dict(values).get("-o", default)).resolve()
        libraries = {found[1] or found[2] for found in map(LIBRARY.fullmatch, argv) if found}
        return Compilation(status != "0", inputs, output, NO_CODE.isdisjoint(argv), libraries)


@dataclass
class Extension:
    name: str
    sources: list[str]
    optional: bool


def observe() -> set[Path]:
    """Has each compilation recorded from now on, and returns the project's own files, without their suffixes."""
    DECLARED.write_text("")
    COMPILATIONS.mkdir()
    (STAGE / "observe.sh").chmod(0o755)
    os.environ["LOONGSMITH_OBSERVER"] = str(STAGE / "observe.sh")
    # A C file that the build makes of `NAME.pyx` or `NAME.py` is the project's own too.
    files = Path(os.environ["SRC"]).rglob("*")
    return {stem(file) for file in files if file.suffix in {*SOURCES, ".pyx", ".py"}}


def linked_libraries() -> set[str]:
    """Those of every link that succeeded. A probe's count too, which at worst adds a licence text."""
    compilations = map(Compilation.read, COMPILATIONS.iterdir())
    return {name for one in compilations if not one.failed for name in one.libraries}


def stem(path: Path | str) -> Path:
    return Path(path).resolve().with_suffix("")


def is_probe(source: Path, compilation: Compilation, own: set[Path]) -> bool:
    """Whether the build only asked the compiler a question, as configure scripts do."""
    if not source.is_file() or not PROBE_DIRECTORIES.isdisjoint(compilation.output.parts):
        return True
    text = source.read_bytes()
    if MODULE.search(text):
        return False
    is_kept = compilation.output.is_relative_to(os.environ["SRC"])
    return stem(source) not in own or not is_kept or bool(PROGRAM.search(text))


def failed_sources(own: set[Path], declared: set[Path]) -> set[Path]:
    """The sources that failed to compile, or whose objects failed to link, and that no other attempt got through."""
    compilations = [one for one in map(Compilation.read, COMPILATIONS.iterdir()) if one.makes_code]
    succeeded = {path for one in compilations if not one.failed for path in one.inputs}
    made_by = {one.output: one for one in compilations if not one.failed}
    failed = set()
    for compilation in compilations:
        for path in set(compilation.inputs) - succeeded:
            origin = made_by.get(path, compilation)
            for source in [path] if origin is compilation else origin.inputs:
                if source.suffix in SOURCES and (
                    stem(source) in declared or not is_probe(source, origin, own)
                ):
                    failed.add(source)
    return failed


def lost(wheel: Path, own: set[Path]) -> set[str]:
    """Module names where the backend tells them, and otherwise paths of sources."""
    with zipfile.ZipFile(wheel) as archive:
        modules = {
            "." + name.split(".so")[0].replace("/", ".") + "." for name in archive.namelist() if ".so" in name
        }
    extensions = [Extension(**json.loads(line)) for line in DECLARED.read_text().splitlines()]
    failed = failed_sources(own, {stem(source) for one in extensions for source in one.sources})
    names, explained = set(), set()
    for extension in extensions:
        sources = {source for source in failed if stem(source) in map(stem, extension.sources)}
        is_absent = not any(f".{extension.name}." in module for module in modules)
        # Only an optional one must have a file: others may be placeholders for another build system.
        if is_absent and (sources or extension.optional):
            names.add(extension.name)
            explained |= sources
    return names | {os.path.relpath(source) for source in failed - explained}


def report(wheel: Path, own: set[Path]) -> None:
    """loongsmith holds this list against the step's `absent`."""
    (STAGE / "lost-extensions.json").write_text(json.dumps(sorted(lost(wheel, own))))
