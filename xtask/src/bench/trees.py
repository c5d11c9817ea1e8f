"""Writes `tree` in one of the shapes that make a careless scanner quadratic. With no argument, lists them."""

import sys
from collections.abc import Callable
from pathlib import Path

Files = dict[str, str]
FAULT = "#include <immintrin.h>\n"
X86_ONLY = "#ifdef __x86_64__\n#define FAST_{0} 1\nint fast_{0}(void) {{ return 1; }}\n#endif\n"


def repeated(text: str, count: int) -> str:
    return "".join(text.format(number) for number in range(count))


def each(files: Files, count: int) -> Files:
    return {path.format(n): text.format(n) for n in range(count) for path, text in files.items()}


SHAPES: dict[str, Callable[[int], Files]] = {
    "files": lambda n: {
        **each({"f{}.c": '#include "all.h"\n#if !FAST_1\n' + FAULT + "#endif\n"}, 2 * n),
        "all.h": X86_ONLY.format(1),
        "Makefile": "all:" + repeated(" f{}.o", 2 * n),
    },
    "directories-with-headers": lambda n: each(
        {
            "d{}/config.h": "#define FAST 1\n",
            "d{}/a.c": '#include "config.h"\n#if FAST\n' + FAULT + "#endif\n",
        },
        n,
    ),
    "directories-with-makefiles": lambda n: {
        **each(
            {
                "d{}/Makefile": "CFLAGS += -DFAST\nall: main.o $(wildcard *.c) $(shell uname -m)/a.o\n",
                "d{}/main.c": "#ifdef FAST\n" + FAULT + "#endif\n",
            },
            n,
        ),
        "Makefile": "SUBDIRS =" + repeated(" d{}", n) + "\nall: $(SUBDIRS)\n",
    },
    "calls-between-files": lambda n: each(
        {"f{}.c": X86_ONLY, "g{}.c": "int g{0}(void) {{ return fast_{0}(); }}\n"}, n // 15
    ),
    "go-and-rust-packages": lambda n: each(
        {
            "go/a{}_amd64.go": "package a\nfunc f{0}() {{}}\n",
            "go/b{}.go": "package a\nfunc g{0}() {{ f{0}() }}\n",
            "m{}/go.mod": "require modernc.org/libc v1.0.0\n",
            "m{}/Cargo.toml": '[dependencies]\nnix = "0.20"\n',
        },
        n // 2,
    ),
    "conditions-in-one-file": lambda n: {"a.c": repeated(X86_ONLY + "int a{0} = FAST_{0};\n", 2 * n)},
    "chain-of-targets": lambda n: {
        "Makefile": "".join(f"t{t}: t{t + 1}\n\tcc -msse2 a.c\n" for t in range(4 * n))
    },
    "long-line-of-c": lambda n: {"a.c": "void f(void) {" + repeated(" _mm_add_epi{}(4096);", 10 * n) + "}"},
    "long-line-of-make": lambda n: {"Makefile": "all:\n\tcc" + repeated(" -msse2 x86/f{}.c $(A)", 10 * n)},
    "long-line-of-cmake": lambda n: {
        "CMakeLists.txt": "add_compile_options(" + repeated(" -mavx2 f{}.c", 10 * n) + ")"
    },
    "long-line-of-python": lambda n: {"setup.py": "setup(a=[" + repeated('"-msse2", "f{}.c",', 2 * n) + "])"},
    "long-line-of-shell": lambda n: {"build.sh": repeated("A{0}=$B; cc -msse2 f{0}.c; ", 4 * n)},
    "long-line-of-javascript": lambda n: {
        "a.js": repeated("if (process.arch != 'x64') {{ throw f({}) }}; ", 4 * n)
    },
}

if __name__ == "__main__":
    if len(sys.argv) == 1:
        print("\n".join(SHAPES))
    else:
        for name, contents in SHAPES[sys.argv[1]](1000 * int(sys.argv[2])).items():
            file = Path("tree", name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(contents)
