//! No text makes scan panic or overflow its stack.

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    strategy::ValueTree,
    test_runner::TestRunner,
};

use crate::cases;

const PIECES: [&str; 22] = [
    "(", ")", "[", "]", "{", "}", "\"", "'", "\\", "#", "$", "龙", "\n", "/*", "`", "<<", ",", ":", "=",
    "\t", "$(", "@",
];

#[test]
fn damaged_files_of_every_language_are_scanned() {
    let (dir, mut runner) = (tempfile::tempdir().unwrap(), TestRunner::deterministic());
    let edits = vec((any::<Index>(), 0..12_usize, select(&PIECES[..])), 1..6);
    for (number, case) in cases::all().iter().enumerate() {
        for round in 0..25 {
            let edits = edits.new_tree(&mut runner).unwrap().current();
            let dir = dir.path().join(format!("{number}-{round}"));
            case.write(&dir, |text| {
                let mut text: Vec<_> = text.chars().collect();
                for (at, length, piece) in &edits {
                    let at = at.index(text.len());
                    let end = if *length == 11 { text.len() } else { text.len().min(at + length / 2) };
                    text.splice(at..end, piece.chars());
                }
                text.into_iter().collect()
            });
            cases::found(&dir, None);
        }
    }
}

#[test]
fn deep_nesting_is_scanned() {
    let dir = tempfile::tempdir().unwrap();
    let deep = |open: &str, close: &str| [open.repeat(3000), close.repeat(3000)].concat();
    for (name, text) in [
        ("a.c", format!("#if {}\n{}_mm_pause();", deep("(!", ")"), deep("#if __linux__\n", "#endif\n"))),
        ("CMakeLists.txt", format!("if({})\nendif()", deep("( NOT ", ")"))),
        ("Makefile", format!("A = {}", deep("$(strip ", ")"))),
        ("build.sh", deep("if true; then {\n", "}; fi\n")),
        ("configure.ac", deep("AS_IF([true], [", "])")),
        ("setup.py", format!("if {}: pass", deep("(not ", ")"))),
        ("BUILD", format!("a = {}", deep("select({\"x86\": ", "})"))),
        ("lib.rs", format!("#[cfg({})] fn a() {{}}", deep("not(", ")"))),
        ("a.go", format!("//go:build {}\npackage a", deep("(!", ")"))),
    ] {
        std::fs::write(dir.path().join(name), text).unwrap();
    }
    assert!(cases::found(dir.path(), None).iter().any(|found| found.starts_with("a.c:6002 ")));
}
