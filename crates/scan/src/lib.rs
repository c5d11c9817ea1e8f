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
mod c;
mod cargo;
mod explain;
mod fix;
mod flow;
mod go;
mod hit;
mod options;
mod pattern;
mod perl;
mod plain;
mod render;
mod report;
mod rules;
mod rust;
mod script;
mod silence;
mod tree;
mod truth;

use std::{path::Path, sync::OnceLock};

use loongsmith_report::Problem;
use rayon::{iter::Either, prelude::*};

pub use explain::{Explanation, explain};
pub use fix::ConfigScripts;
pub use options::{Allowance, Options};
pub use report::{Fault, Report, Silenced};
pub use rules::RULES;

use crate::{
    hit::Hit,
    tree::{FileId, Language, Tree, Unread},
};

/// What is kept of a file that is not C, once it has been read.
enum Outline {
    Script(script::Script),
    Bazel(bazel::Outline),
    Rust(rust::Outline),
    Go(go::Outline),
    /// Holds if the build assembles what the file writes.
    Writes(Hit),
    Found(Vec<Hit>),
    Nothing,
}

/// Scans a folder, a source archive or one file. It is an error if nothing in it can be scanned.
pub fn scan(path: impl AsRef<Path>, options: &Options) -> Result<Report, Problem> {
    let tree = Tree::open(path.as_ref(), options)?;
    let (c_files, others): (Vec<_>, Vec<_>) =
        (0..tree.files.len()).partition(|id| tree.files[*id].language.is_c());
    let (mut hits, mut unread) = (Vec::new(), Vec::new());
    let others = read(&tree, &others, &mut unread, |id, bytes| outline(&tree, id, bytes));
    // The build files are followed by one thread, while the others read the C.
    let c = OnceLock::new();
    let (build, (c, index)) = rayon::join(
        || follow_builds(&tree, others, &mut hits),
        || {
            let outline = |id: FileId, bytes: &[u8]| {
                c::Outline::of(bytes, tree.files[id].language == Language::Assembly)
            };
            let c = c.get_or_init(|| read(&tree, &c_files, &mut unread, outline));
            (c, c::Index::new(&tree, c))
        },
    );
    c::check(&index, c, &build, &mut hits);
    unread.sort_by_key(|(id, _)| *id);
    Ok(Report::new(&tree, hits, &unread, options))
}

fn read<T: Send>(
    tree: &Tree,
    files: &[FileId],
    unread: &mut Vec<(FileId, Unread)>,
    outline: impl Fn(FileId, &[u8]) -> T + Sync,
) -> Vec<(FileId, T)> {
    let one = |buffer: &mut Vec<u8>, &id: &FileId| match tree.read(id, buffer) {
        Ok(bytes) => Either::Left((id, outline(id, bytes))),
        Err(why) => Either::Right((id, why)),
    };
    let (outlines, failures): (Vec<_>, Vec<_>) = files.par_iter().map_init(Vec::new, one).collect();
    unread.extend(failures);
    outlines
}

/// Checks all that is not C, and tells what it says of the C.
fn follow_builds(tree: &Tree, outlines: Vec<(FileId, Outline)>, hits: &mut Vec<Hit>) -> script::Build {
    let (mut scripts, mut bazel, mut rust, mut go, mut writers) = (vec![], vec![], vec![], vec![], vec![]);
    for (id, outline) in outlines {
        match outline {
            Outline::Script(outline) => scripts.push((id, outline)),
            Outline::Bazel(outline) => bazel.push((id, outline)),
            Outline::Rust(outline) => rust.push((id, outline)),
            Outline::Go(outline) => go.push((id, outline)),
            Outline::Writes(hit) => writers.push(hit),
            Outline::Found(found) => hits.extend(found),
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

fn outline(tree: &Tree, id: FileId, bytes: &[u8]) -> Outline {
    let text = || String::from_utf8_lossy(bytes);
    match tree.files[id].language {
        Language::Source | Language::Header | Language::Assembly => Outline::Nothing,
        Language::Script(dialect) => script::Script::of(dialect, tree.files[id].name(), bytes)
            .map_or(Outline::Nothing, Outline::Script),
        Language::Bazel => bazel::Outline::of(bytes).map_or(Outline::Nothing, Outline::Bazel),
        Language::Perl => perl::x86_assembly(id, &text()).map_or(Outline::Nothing, Outline::Writes),
        Language::Rust => Outline::Rust(rust::Outline::of(&text())),
        Language::Go => Outline::Go(go::Outline::of(&tree.files[id], &text())),
        Language::Plain(kind) => {
            let mut hits = Vec::new();
            plain::check(tree, id, kind, &text(), &mut hits);
            Outline::Found(hits)
        }
    }
}
