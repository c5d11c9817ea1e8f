"""Writes the small projects of the wheelhouse tests into the directory `links`."""

import io
import tarfile
import zipfile
from pathlib import Path

LINKS = Path("links")
MODULE = """#include <Python.h>
%s
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "%s"};
PyMODINIT_FUNC PyInit_%s(void) {
    PyObject *made = PyModule_Create(&module);
    PyModule_AddIntConstant(made, "value", %s);
    return made;
}
"""


def metadata(name: str, version: str, requires: list[str]) -> str:
    lines = [f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}"]
    return "\n".join(lines + [f"Requires-Dist: {one}" for one in requires]) + "\n"


def wheel(name: str, version: str, tags: str, requires: list[str], files: list[str]) -> None:
    info = f"{name}-{version}.dist-info"
    members = dict.fromkeys(files, "") | {
        f"{info}/METADATA": metadata(name, version, requires),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tags}\n",
        f"{info}/LICENSE": "text",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(LINKS / f"{name}-{version}-{tags}.whl", "w") as archive:
        for path, text in members.items():
            archive.writestr(zipfile.ZipInfo(path), text)


def sdist(name: str, code: str, value: str, setup: str = "", libraries: str = "") -> None:
    extension = f"Extension('{name}', ['{name}.c'], libraries='{libraries}'.split())"
    files = {
        "PKG-INFO": metadata(name, "1", []),
        "LICENSE": "text",
        f"{name}.c": MODULE % (code, name, name, value),
        "setup.py": f"from setuptools import *\nsetup(name='{name}', version='1', ext_modules=[{extension}], {setup})",
    }
    with tarfile.open(LINKS / f"{name}-1.tar.gz", "w:gz") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"{name}-1/{path}")
            member.size, member.mtime = len(text), 1_700_000_000
            archive.addfile(member, io.BytesIO(text.encode()))


X86 = "cp313-cp313-manylinux_2_17_x86_64"
LINKS.mkdir()
BY_CPU = ["lsfast; platform_machine == 'loongarch64'", "lsabsent; platform_machine == 'x86_64'"]
wheel("lsapp", "1", "py3-none-any", [*BY_CPU, "lsbase<2"], ["lsapp.py"])
wheel("lsbase", "1", "py3-none-any", [], ["lsbase.py"])
wheel("lsbase", "2", "py3-none-any", [], ["lsbase.py"])
wheel("lsbinary", "1", X86, [], ["lsbinary.so"])
# Its pure wheel is only a fallback, and its x86-64 wheel has one more module.
sdist("lsfast", "", "42", "setup_requires=['lsbase']")
wheel("lsfast", "1", "py3-none-any", [], ["lsfast.py"])
wheel("lsfast", "1", X86, [], ["lsfast.abi3.so", "lsfast_avx.abi3.so", "lsfast.libs/liba.so"])
sdist("lsneedy", "#include <half.h>", "half()", libraries="half")
sdist("lsbroken", "int nowhere(void);", "nowhere()")
# What a download says in a sandbox with no network.
OFFLINE = '#error "Could not resolve host"'
sdist("lsonline", OFFLINE, "0")
