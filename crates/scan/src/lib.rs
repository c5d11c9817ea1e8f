//! Finds what in a source tree will break on LoongArch, and why a log ends badly. It needs no toolchain, runs nothing and
//! writes no file.
//!
//! ```no_run
//! let report = loongsmith_scan::scan("demo-1.0.tar.gz", &loongsmith_scan::Options::default())?;
//! for fault in &report.findings {
//!     eprintln!("{}", fault.finding);
//! }
//! # Ok::<(), loongsmith_report::Problem>(())
//! ```
//!
//! Conditions are worked out twice, for LoongArch and for x86-64. Most faults are a difference between the two.

mod arch;
mod bazel;
mod by_dir;
mod c;
mod cargo;
mod cfg;
mod explain;
mod fix;
mod flow;
mod go;
mod hit;
mod java;
mod limit;
mod npm;
mod options;
mod pattern;
mod perl;
mod pins;
mod render;
mod report;
mod rules;
mod rust;
mod script;
mod silence;
mod source;
mod tree;
mod truth;

use std::path::Path;

use loongsmith_report::Problem;
use rayon::prelude::*;

use crate::{
    hit::Hit,
    rules::CHECKS,
    script::{build::Build, step::Script},
    source::{Check, Source, Target},
    tree::{
        FileId, SourceTree, Unread,
        language::{Dialect, Language},
    },
};

pub use crate::{
    explain::{Excerpt, Explanation, explain},
    fix::ConfigScripts,
    options::{Allowance, Options},
    pins::reference as pin_reference,
    report::{Fault, Report, Silenced},
    rules::RULES,
};

/// What is kept of a file that is not C, once it has been read.
enum Outline {
    Script(Script),
    Bazel(bazel::Outline),
    Rust(rust::Outline),
    Go(go::Outline),
    /// Holds if the build assembles what the file writes.
    Writes(Hit),

    Nothing,
}

/// Scans a directory, a source archive or one file. It is an error if nothing in it can be scanned.
pub fn scan(path: impl AsRef<Path>, options: &Options) -> Result<Report, Problem> {
    scan_with(path.as_ref(), options, &Vec::from_iter(CHECKS.iter().filter_map(|(_, check)| *check)))
}

fn scan_with(path: &Path, options: &Options, checks: &[Check]) -> Result<Report, Problem> {
    let tree = SourceTree::open(path, &options.exclude)?;
    let target = Target::new(options.system, options.glibc);
    let (c_files, others): (Vec<_>, Vec<_>) =
        (0..tree.files.len()).partition(|id| tree.files[*id].language.is_c());
    let (mut hits, mut c_hits, mut unread) = (Vec::new(), Vec::new(), Vec::new());
    let others = read(&tree, &target, &others, checks, &mut hits, &mut unread, outline);
    // The build files are followed by one thread, while the others read the C.
    let outline =
        |source: &Source| c::outline::Outline::of(source.bytes, source.file.language == Language::Assembly);
    let ((build, mut by_name), outlines) = rayon::join(
        || (follow_builds(&tree, others, &mut hits), c::index::by_name(&tree, &c_files)),
        || read(&tree, &target, &c_files, checks, &mut c_hits, &mut unread, outline),
    );
    if outlines.len() < c_files.len() {
        // A file that cannot be read is no header to include.
        let is_read = |id: &FileId| outlines.binary_search_by_key(id, |(read, _)| *read).is_ok();
        by_name.values_mut().for_each(|files| files.retain(is_read));
    }
    let index = c::index::Index::new(&tree, &target, &outlines, by_name, &mut hits);
    c::check(&index, &outlines, &build, c_hits, &mut hits);
    unread.sort_by_key(|(id, _)| *id);
    let report = Report::new(&tree, hits, &unread, options);
    // Freeing a large tree's many small parts takes a tenth of the time, for which the caller need not wait.
    index.discard();
    rayon::spawn(move || drop((build, outlines, tree)));
    Ok(report)
}

/// Gives each file to the rules' own checks, and keeps its outline.
fn read<T: Send>(
    tree: &SourceTree,
    target: &Target,
    files: &[FileId],
    checks: &[Check],
    hits: &mut Vec<Hit>,
    unread: &mut Vec<(FileId, Unread)>,
    outline: impl Fn(&Source) -> T + Sync,
) -> Vec<(FileId, T)> {
    let one = |buffer: &mut Vec<u8>, &id: &FileId| {
        let (source, mut hits) = (Source::new(tree, target, id, tree.read(id, buffer)?), Vec::new());
        for check in checks {
            check(&source, &mut hits)?;
        }
        let outline = outline(&source);
        hits.extend(hit::limits_reached(id));
        Ok((outline, hits))
    };
    let results: Vec<_> = files.par_iter().map_init(Vec::new, one).collect();
    let mut outlines = Vec::with_capacity(files.len());
    for (&id, result) in files.iter().zip(results) {
        match result {
            Ok((outline, found)) => {
                outlines.push((id, outline));
                hits.extend(found);
            }
            Err(why) => unread.push((id, why)),
        }
    }
    outlines
}

/// Checks all that is not C, and tells what it says of the C.
fn follow_builds(tree: &SourceTree, outlines: Vec<(FileId, Outline)>, hits: &mut Vec<Hit>) -> Build {
    let (mut scripts, mut bazel, mut rust, mut go, mut writers) = (vec![], vec![], vec![], vec![], vec![]);
    for (id, outline) in outlines {
        match outline {
            Outline::Script(outline) => scripts.push((id, outline)),
            Outline::Bazel(outline) => bazel.push((id, outline)),
            Outline::Rust(outline) => rust.push((id, outline)),
            Outline::Go(outline) => go.push((id, outline)),
            Outline::Writes(hit) => writers.push(hit),

            Outline::Nothing => {}
        }
    }
    let mut build = script::check(tree, &scripts, hits);
    bazel::check(tree, &bazel, &mut build, hits);
    rust::check(tree, &rust, &mut build, hits);
    go::check(tree, &go, hits);
    hits.extend(writers.into_iter().map(|hit| perl::check(tree, &build, hit)));
    build
}

fn outline(source: &Source) -> Outline {
    let Source { id, file, bytes, .. } = *source;
    match file.language {
        Language::Script(dialect) => {
            Script::of(dialect, file.name(), bytes).map_or(Outline::Nothing, Outline::Script)
        }
        Language::NpmManifest => {
            Script::of(Dialect::Npm, file.name(), bytes).map_or(Outline::Nothing, Outline::Script)
        }
        Language::Bazel => bazel::Outline::of(bytes).map_or(Outline::Nothing, Outline::Bazel),
        Language::Perl => perl::x86_assembly(id, source.text()).map_or(Outline::Nothing, Outline::Writes),
        Language::Rust => Outline::Rust(rust::Outline::of(source.text())),
        Language::Go => Outline::Go(go::Outline::of(file, source.text())),
        _ => Outline::Nothing,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scanned(name: &str, text: &str, check: Check) -> Report {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join(name), text).unwrap();
        scan_with(dir.path(), &Options::default(), &[check]).unwrap()
    }

    #[test]
    fn a_checks_hit_in_c_counts_only_where_loongarch_gets() {
        let report =
            scanned("a.c", "f();\n#ifdef __x86_64__\nf();\n#else\nf();\n#endif\n", |source, hits| {
                let calls = source.lines("//").filter(|(_, line)| *line == "f();");
                hits.extend(calls.map(|(line, _)| source.hit(&rules::old_go_pin::OLD, line, "f")));
                Ok(())
            });
        assert_eq!(report.findings[0].lines, [1, 5]);
    }

    #[test]
    fn a_manifest_that_cargo_would_refuse_is_not_checked() {
        let report = scanned("Cargo.toml", "[dependencies\n", rules::old_rust_pin::check);
        assert_eq!(report.not_checked, ["Cargo.toml: not a file that Cargo can read"]);
        assert!(!report.is_complete());
    }
}
