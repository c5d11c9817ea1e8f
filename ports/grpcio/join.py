"""Has gRPC's core compiled twenty files at a time.

Each of its C++ files spends four fifths of its time on the same headers. Joined, they read them once.
Two files are joined only if neither uses a name that the other keeps to itself.
"""

import re
import runpy
from dataclasses import dataclass
from pathlib import Path

LIST = Path("src/python/grpcio/grpc_core_dependencies.py")
GROUP = 20
# Beside their neighbours, the compiler finds a name of theirs ambiguous.
ALONE = {
    "src/core/lib/surface/legacy_channel.cc",
    "src/core/tsi/alts/frame_protector/alts_frame_protector.cc",
    "src/core/xds/grpc/xds_listener_parser.cc",
}

NOT_CODE = re.compile(r'//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"', re.S)
WORD = re.compile(r"[A-Za-z_]\w*")
MACRO = re.compile(r"^\s*#\s*define\s+(\w+)", re.M)
UNNAMED = re.compile(r"^namespace \{.*?^\}  // namespace$", re.M | re.S)
# gRPC indents all but what is declared in a namespace.
DECLARATION = re.compile(r"^(?!namespace|template|extern)[A-Za-z_][^;{(=\[]*", re.M)
PRIVATE = re.compile(r"(static|const|constexpr|struct|class|enum|typedef|using)\b")


@dataclass
class Source:
    path: str
    words: set[str]
    private: set[str]
    macros: list[str]


def declared(declaration: str) -> set[str]:
    """The name in the head of a declaration, unless it is a member's."""
    head = re.split(r" final\b|\s:\s", declaration)[0]
    name = re.search(r"(::~?)?(\w+)\s*$", head)
    return {name[2]} if name and not name[1] and name[2] != "operator" else set()


def read(path: str) -> Source | None:
    """None for a file that changes what a header or a later file would mean."""
    text = Path(path).read_text()
    code = NOT_CODE.sub('""', text)
    macros = MACRO.findall(code)
    early = MACRO.search(code[: max(code.rfind("#include"), 0)])
    if early or re.search(r"^using namespace|^\s*#\s*undef", code, re.M):
        return None
    heads = [head for head in DECLARATION.findall(code) if PRIVATE.match(head)]
    for block in UNNAMED.findall(text):
        heads += DECLARATION.findall(NOT_CODE.sub('""', block))
    private = set(macros).union(*map(declared, heads))
    return Source(path, set(WORD.findall(code)), private, macros)


def fits(source: Source, group: list[Source]) -> bool:
    clash = any(source.private & other.words or other.private & source.words for other in group)
    return len(group) < GROUP and not clash


def main() -> None:
    paths: list[str] = runpy.run_path(str(LIST))["CORE_SOURCE_FILES"]
    groups: list[list[Source]] = []
    for path in paths:
        if path.startswith("src/core/") and path.endswith(".cc") and (source := read(path)):
            if group := next((group for group in groups if fits(source, group)), None):
                group.append(source)
            else:
                groups.append([source])
    Path("joined").mkdir()
    for number, group in enumerate(groups):
        members = [source for source in group if source.path not in ALONE]
        lines = []
        for source in members:
            lines += [f'#include "{source.path}"\n', *(f"#undef {macro}\n" for macro in source.macros)]
        joined = f"joined/{number}.cc"
        Path(joined).write_text("".join(lines))
        paths.insert(paths.index(group[0].path), joined)
        for source in members:
            paths.remove(source.path)
    LIST.write_text(f"{LIST.read_text()}\nCORE_SOURCE_FILES = {paths!r}\n")


main()
