"""Makes a built wheel fit to ship: it carries its libraries, has no path of the build, and has its true tag.

auditwheel does the same only for the glibc versions that it has a policy for, and not for the old world.
"""

import base64
import csv
import glob
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

FIRST_MANYLINUX = 36
# What each kind of tag lets a wheel expect of the system.
PROMISED_BY_MUSLLINUX = {"libc.so", "libz.so.1"}
PROMISED_BY_MANYLINUX = {
    *("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1"),
    *("libresolv.so.2", "libanl.so.1", "libatomic.so.1", "libgcc_s.so.1", "libz.so.1"),
    *("ld-linux-loongarch-lp64d.so.1", "ld.so.1"),
}
# Symbol versions of those libraries that only a later manylinux_2_N promises.
LATER_POLICIES = {r"ZLIB_1\.2\.12": 37, r"GCC_1\d\.": 39}
# A process must have only one of these, so they are not carried, and no tag says which version is needed.
UNPROMISED = re.compile(r"libstdc\+\+\.so|libpython\d")


def fail(message: str, help_text: str) -> NoReturn:
    sys.exit(f"error: {message}; {help_text}")


def run(*argv: str | Path) -> str:
    return subprocess.run(argv, check=True, stdout=subprocess.PIPE, text=True).stdout


def patchelf(file: Path, *options: str) -> None:
    # It knows no page size for this architecture, and would align new segments for 4 KiB pages only.
    run("patchelf", "--page-size", "65536", *options, file)


def is_target_code(file: Path) -> bool:
    with file.open("rb") as stream:
        head = stream.read(20)
    return head[:4] == b"\x7fELF" and head[18:] == b"\x02\x01"


@dataclass
class Dynamic:
    needed: list[str]
    search_path: list[str]
    policy: int

    @staticmethod
    def read(file: Path) -> "Dynamic":
        text = run(os.environ["READELF"], "--wide", "--dynamic", "--version-info", file)
        paths = re.findall(r"\((?:RPATH|RUNPATH)\).*?\[(.*)\]", text)
        policies = [int(minor) for minor in re.findall(r"Name: GLIBC_2\.(\d+)", text)]
        needs = text.partition("Version needs section")[2]
        policies += [minor for version, minor in LATER_POLICIES.items() if re.search(version, needs)]
        return Dynamic(
            needed=re.findall(r"\(NEEDED\).*?\[(.*)\]", text),
            search_path=[directory for path in paths for directory in path.split(":")],
            policy=max(policies, default=0),
        )


def find_library(name: str, user: Dynamic) -> Path:
    directories = [f"{prefix}/lib" for prefix in os.environ.get("LOONGSMITH_PREFIXES", "").split()]
    places = [
        Path(directory, name) for directory in [*user.search_path, *directories] if directory.startswith("/")
    ]
    places.append(Path(run(*shlex.split(os.environ["CC"]), f"-print-file-name={name}").strip()))
    for place in places:
        if place.is_absolute() and place.is_file() and is_target_code(place):
            return place
    fail(
        f"the wheel needs `{name}`, which is nowhere to be found",
        "add the port that has it to `build-depends`",
    )


def installed_directory(root: Path, file: Path) -> Path:
    """Where pip puts the file, if `root` stands for site-packages."""
    parts = file.parent.relative_to(root).parts
    if not parts or not parts[0].endswith(".data"):
        return file.parent
    if parts[1:2] in [("platlib",), ("purelib",)]:
        return root.joinpath(*parts[2:])
    fail(f"`{file.name}` is installed outside site-packages, away from its libraries", "link it statically")


def carry_libraries(root: Path, code: list[Path], directory: Path) -> list[Dynamic]:
    """Copies what `code` needs into `directory`, under names that no other wheel's copies have."""
    own = {file.name: file for file in code}
    promised = PROMISED_BY_MUSLLINUX if os.environ["LOONGSMITH_SYSTEM"] == "musl" else PROMISED_BY_MANYLINUX
    renamed: dict[str, str] = {}
    queue, results = list(code), []
    while queue:
        file = queue.pop()
        dynamic = Dynamic.read(file)
        carried = [
            name
            for name in dynamic.needed
            if name not in own.keys() | promised and not UNPROMISED.match(name)
        ]
        for name in carried:
            if name not in renamed:
                original = find_library(name, dynamic)
                stem, _, ending = Path(name).name.partition(".")
                renamed[name] = f"{stem}-{hashlib.sha256(original.read_bytes()).hexdigest()[:8]}.{ending}"
                directory.mkdir(exist_ok=True)
                queue.append(Path(shutil.copyfile(original, directory / renamed[name])))
                patchelf(queue[-1], "--set-soname", renamed[name])
            patchelf(file, "--replace-needed", name, renamed[name])
        path = [entry for entry in dynamic.search_path if entry.startswith("$") and file.parent != directory]
        wanted = [directory] if carried else []
        if any(entry.startswith("/") for entry in dynamic.search_path):
            # The entry that goes may have led to another member of the wheel.
            wanted += [installed_directory(root, own[name]) for name in dynamic.needed if name in own]
        for place in wanted:
            entry = f"$ORIGIN/{os.path.relpath(place, installed_directory(root, file))}".removesuffix("/.")
            path += [] if entry in path else [entry]
        if path != dynamic.search_path:
            patchelf(file, *(("--set-rpath", ":".join(path)) if path else ("--remove-rpath",)))
        results.append(dynamic)
    return results


def platform_tag(files: list[Dynamic]) -> str:
    if os.environ["WORLD"] == "old" or any(UNPROMISED.match(name) for file in files for name in file.needed):
        return "linux_loongarch64"
    if os.environ["LOONGSMITH_SYSTEM"] == "musl":
        return "musllinux_1_2_loongarch64"
    return f"manylinux_2_{max(FIRST_MANYLINUX, *(file.policy for file in files))}_loongarch64"


def retag(description: Path, python: str, abi: str, platform: str) -> None:
    text, profile = description.read_text("utf-8"), os.environ["PROFILE"]
    for stamp in set(re.findall(r"^Loongsmith-Profile:\s*(\S+)", text, re.MULTILINE)) - {profile}:
        fail(f"the wheel was built for {stamp}, not for {profile}", "build it from its source")
    dropped = ("Tag:", "Loongsmith-Profile:")
    lines = [line for line in text.splitlines() if line and not line.startswith(dropped)]
    lines += [f"Tag: {one}-{other}-{platform}" for one in python.split(".") for other in abi.split(".")]
    description.write_text("\n".join([*lines, f"Loongsmith-Profile: {profile}", ""]), "utf-8")


def unpack(wheel: Path, root: Path) -> None:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            file = Path(archive.extract(member, root))
            if member.external_attr >> 16 & 0o100:
                file.chmod(0o755)


def pack(root: Path, info: Path, wheel: Path) -> None:
    """Writes a new RECORD, and an archive that depends only on the files' names and contents."""
    record = info / "RECORD"
    files = [file for file in root.rglob("*") if file.is_file() and file != record]
    files.sort(key=lambda file: (info in file.parents, file))
    with record.open("w", encoding="utf-8", newline="") as stream:
        rows = csv.writer(stream, lineterminator="\n")
        for file in files:
            with file.open("rb") as contents:
                digest = base64.urlsafe_b64encode(hashlib.file_digest(contents, "sha256").digest())
            rows.writerow(
                [file.relative_to(root), f"sha256={digest.decode().rstrip('=')}", file.stat().st_size]
            )
        rows.writerow([record.relative_to(root), "", ""])
    with zipfile.ZipFile(wheel, "w") as archive:
        for file in [*files, record]:
            member = zipfile.ZipInfo(
                str(file.relative_to(root)), time.gmtime(int(os.environ["SOURCE_DATE_EPOCH"]))[:6]
            )
            member.external_attr = (0o100755 if file.stat().st_mode & 0o100 else 0o100644) << 16
            member.compress_type, member.file_size = zipfile.ZIP_DEFLATED, file.stat().st_size
            with file.open("rb") as contents, archive.open(member, "w") as stream_in_archive:
                shutil.copyfileobj(contents, stream_in_archive)


def carry_licences(info: Path, libraries: set[str]) -> None:
    """Adds the texts of the ports that have one of these libraries, or that the step `carries`."""
    for texts in sorted(Path(__file__).with_name("licences").iterdir()):
        prefix = Path(os.environ[f"DEP_{re.sub(r'[-.]', '_', texts.name).upper()}"])
        is_linked = any(list(prefix.glob(f"lib/lib{glob.escape(name)}.*")) for name in libraries)
        if is_linked or texts.name in os.environ["LOONGSMITH_CARRIES"].split():
            shutil.copytree(texts, info / "licenses/bundled" / texts.name, dirs_exist_ok=True)


def repair(wheel: Path, linked: set[str]) -> None:
    """Writes the finished wheel into the port's prefix. `linked` names the libraries that its links were given."""
    root = Path(__file__).with_name("unpacked")
    shutil.rmtree(root, ignore_errors=True)
    try:
        unpack(wheel, root)
    except zipfile.BadZipFile as error:
        fail(f"`{wheel.name}` is not a wheel: {error}", "see what made it")
    infos, parts = list(root.glob("*.dist-info/WHEEL")), wheel.stem.split("-")
    if len(infos) != 1 or len(parts) < 5:
        fail(f"`{wheel.name}` is not a wheel", "it needs the usual name and one `.dist-info/WHEEL`")
    code = [file for file in sorted(root.rglob("*")) if file.is_file() and is_target_code(file)]
    if code:
        files = carry_libraries(root, code, root / f"{parts[0]}.libs")
        needed = {name.removeprefix("lib").partition(".so")[0] for file in files for name in file.needed}
        carry_licences(infos[0].parent, linked | needed)
        parts[-1] = platform_tag(files)
        retag(infos[0], *parts[-3:])
    finished = Path(os.environ["PREFIX"], f"{'-'.join(parts)}.whl")
    pack(root, infos[0].parent, finished)
    print("made", finished.name)


if __name__ == "__main__":
    matches = glob.glob(sys.argv[1])
    if len(matches) != 1:
        fail(f"`{sys.argv[1]}` matches {len(matches)} files, not one", "fix the step's `built`")
    repair(Path(matches[0]), set())
