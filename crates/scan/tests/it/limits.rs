//! Input past an inner limit is either judged or listed as not checked.

use std::fs;

use loongsmith_scan::{Options, Report, scan};

fn scanned(files: impl IntoIterator<Item = (String, String)>) -> Report {
    let dir = tempfile::tempdir().unwrap();
    for (path, text) in files {
        fs::create_dir_all(dir.path().join(&path).parent().unwrap()).unwrap();
        fs::write(dir.path().join(path), text).unwrap();
    }
    scan(dir.path(), &Options::default()).unwrap()
}

/// A file, what opens a level, what stands innermost, and what closes a level.
const NESTED: [[&str; 4]; 10] = [
    ["configure.ac", "AS_IF([x],[", "CFLAGS=-msse2", "])"],
    ["build.sh", "if true; then\n", "cc -msse2 a.c\n", "fi\n"],
    ["Makefile", "$(strip ", "a", ")"],
    ["install.js", "if (process.arch) {", "throw 1", "}"],
    ["BUILD", "if_x86(", "\"-msse2\"", ")"],
    ["a.c", "#if defined __x86_64__ || defined __arm__\n", "", "#endif\n"],
    ["lib.rs", "#[cfg(unix)] mod a {", "", "}"],
    ["CMakeLists.txt", "(", "A", ")"],
    ["setup.py", "(", "a", ")"],
    ["a.go", "(", "amd64", ")"],
];

#[test]
fn deep_nesting_is_not_checked_and_shallow_nesting_is() {
    for [name, open, inner, close] in NESTED {
        for (depth, is_listed) in [(3, false), (200, true)] {
            let nest = [open.repeat(depth), inner.into(), close.repeat(depth)].concat();
            let text = match name {
                "Makefile" => format!("A = {nest}\n"),
                "CMakeLists.txt" => format!("if({nest})\nendif()\n"),
                "setup.py" => format!("if {nest}:\n    pass\n"),
                "a.go" => format!("//go:build {nest}\npackage a\n"),
                _ => nest,
            };
            let listed = scanned([(name.to_owned(), text)]).not_checked;
            assert_eq!(
                listed.iter().any(|it| it.starts_with(name)),
                is_listed,
                "{name}, {depth}: {listed:?}"
            );
        }
    }
}

#[test]
fn a_long_chain_of_targets_is_followed_to_its_end() {
    let chain: String = (0..3000).map(|number| format!("t{number}: t{}\n", number + 1)).collect();
    let report = scanned([("Makefile".into(), chain + "t3000:\n\t$(CC) -msse2 a.c\n")]);
    assert_eq!((report.findings[0].finding.severity.name(), report.not_checked.len()), ("error", 0));
}

#[test]
fn what_is_left_of_a_wide_search_is_not_checked() {
    let many = |make: &dyn Fn(usize) -> (String, String), last: (&str, &str), beyond: &str| {
        for (count, is_listed) in [(2, false), (300, true)] {
            let report = scanned((0..count).map(make).chain([(last.0.into(), last.1.into())]));
            let listed = report.not_checked;
            assert_eq!(listed.iter().any(|it| it.contains(beyond)), is_listed, "{count}: {listed:?}");
        }
    };
    let pause = "#include \"config.h\"\n#if FAST\n_mm_pause();\n#endif\n";
    many(&|n| (format!("d{n}/config.h"), String::new()), ("a.c", pause), "an `#include` that may mean");
    many(&|n| (format!("h{n}.h"), "#define FAST 0\n".into()), ("a.c", pause), "a macro's definitions");
    many(
        &|n| (format!("u{n}.c"), "#include \"a.h\"\n".into()),
        ("a.h", "#define SPIN _mm_pause()\n"),
        "the uses of a name",
    );
    many(
        &|n| (format!("m{n}.mk"), "MODE = a\n".into()),
        ("Makefile", "ifeq ($(MODE),b)\nendif\n"),
        "other build files set",
    );
    let chain = |n: usize| (format!("c{n}.h"), format!("#include \"c{}.h\"\n", n.wrapping_sub(1)));
    many(&chain, (&format!("c{}.h", usize::MAX), "_mm_pause();\n"), "included through");
}
