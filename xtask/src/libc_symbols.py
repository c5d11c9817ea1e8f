"""libc_symbols.py ABILISTS MUSL_SYMBOLS OLD_WORLD FUNCTIONS: writes the two tables of C library symbols.

ABILISTS is Zig's record of which library had which symbol in each glibc release. Nobody has published the old world's
list. Its port descends from RISC-V's, and its libpthread has the versions of MIPS's, so the list is made of those two.
"""

import io
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Version = tuple[int, ...]
LAST_OLD: Version = (2, 28)
FIRST_NEW: Version = (2, 36)
LAST = 0x80


@dataclass(frozen=True)
class Symbol:
    name: str
    target: str
    library: str
    version: Version
    size: int | None


def read_abilists(stream: io.BytesIO) -> Iterator[Symbol]:
    def byte() -> int:
        return stream.read(1)[0]

    def text() -> str:
        return bytes(iter(byte, 0)).decode()

    def leb128() -> int:
        low = byte()
        return low if low < LAST else low - LAST + (leb128() << 7)

    libraries = [text() for _ in range(byte())]
    triples = [tuple(stream.read(3)) for _ in range(byte())]
    versions = [triple if triple[2] else triple[:2] for triple in triples]
    targets = [text() for _ in range(byte())]
    for is_object in [False, True]:
        name = ""
        for _ in range(int.from_bytes(stream.read(2), "little")):
            name = name or text()
            mask, size, library = leb128(), leb128() if is_object else None, byte()
            indices = [byte()]
            while indices[-1] < LAST:
                indices.append(byte())
            for target in (target for at, target in enumerate(targets) if mask >> at & 1):
                for index in indices:
                    yield Symbol(name, target, libraries[library % LAST], versions[index % LAST], size)
            name = "" if library >= LAST else name


def dotted(version: Version) -> str:
    return ".".join(map(str, version))


def old_world(symbols: list[Symbol]) -> Iterator[str]:
    found: dict[tuple[str, str], list[Symbol]] = defaultdict(list)
    for symbol in symbols:
        model = "mips64el-linux-gnuabi64" if symbol.library == "pthread" else "riscv64-linux-gnu"
        if symbol.target == model and symbol.version <= LAST_OLD and "riscv" not in symbol.name:
            found[symbol.library, symbol.name].append(symbol)
    for (library, name), entries in sorted(found.items()):
        versions = ",".join(map(dotted, sorted({entry.version for entry in entries})))
        yield f"{library} {name} {versions} {entries[0].size or ''}".rstrip()


def functions(symbols: list[Symbol], musl: set[str], old: set[str]) -> Iterator[str]:
    new: dict[str, Version] = {}
    first: dict[str, Version] = {}
    for symbol in sorted(symbols, key=lambda symbol: symbol.version):
        first.setdefault(symbol.name, symbol.version)
        if symbol.target == "loongarch64-linux-gnu":
            new.setdefault(symbol.name, symbol.version)
    for name, version in sorted(new.items()):
        if name not in old or name not in musl:
            since = version if version > FIRST_NEW else first[name]
            yield f"{name} {dotted(since)}{' musl' if name in musl else ''}"


def main(abilists: Path, musl: Path, old_world_file: Path, functions_file: Path) -> None:
    symbols = list(read_abilists(io.BytesIO(abilists.read_bytes())))
    old = list(old_world(symbols))
    old_world_file.write_text("\n".join([*old, ""]))
    names = {line.split()[1] for line in old}
    functions_file.write_text("\n".join([*functions(symbols, set(musl.read_text().split()), names), ""]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
