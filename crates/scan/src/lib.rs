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
mod compressed;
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

use std::path::Path;

use loongsmith_report::Problem;
use rayon::prelude::*;

pub use explain::{Explanation, explain};
pub use fix::ConfigScripts;
pub use options::{Allowance, Options};
pub use report::{Fault, Report, Silenced};
pub use rules::RULES;

use crate::{
    hit::Hit,
    tree::{FileId, Language, Tree},
};

/// What is kept of a file once it has been read.
enum Outline {
    C(c::Outline),
    Script(script::Script),
    Bazel(bazel::Outline),
    Rust(rust::Outline),
    Go(go::Outline),
    /// Holds if the build assembles what the file writes.
    Writes(Hit),
    Nothing,
}

/// Scans a folder, a source archive or one file. It is an error if nothing in it can be scanned.
pub fn scan(path: impl AsRef<Path>, options: &Options) -> Result<Report, Problem> {
    let tree = Tree::open(path.as_ref(), options)?;
    let read: Vec<_> = (0..tree.files.len())
        .into_par_iter()
        .map_init(Vec::new, |buffer, id| Ok(outline(&tree, id, tree.read(id, buffer)?)))
        .collect();

    let (mut hits, mut unread) = (Vec::new(), Vec::new());
    let (mut c, mut scripts, mut bazel, mut rust, mut go) = (vec![], vec![], vec![], vec![], vec![]);
    let mut writers = Vec::new();
    for (id, result) in read.into_iter().enumerate() {
        let (outline, plain) = result.unwrap_or_else(|why: tree::Unread| {
            unread.push((id, why));
            (Outline::Nothing, Vec::new())
        });
        hits.extend(plain);
        match outline {
            Outline::C(outline) => c.push((id, outline)),
            Outline::Script(outline) => scripts.push((id, outline)),
            Outline::Bazel(outline) => bazel.push((id, outline)),
            Outline::Rust(outline) => rust.push((id, outline)),
            Outline::Go(outline) => go.push((id, outline)),
            Outline::Writes(hit) => writers.push(hit),
            Outline::Nothing => {}
        }
    }
    let (mut build, index) =
        rayon::join(|| script::check(&tree, &scripts, &mut hits), || c::Index::new(&tree, &c));
    bazel::check(&tree, &bazel, &mut build, &mut hits);
    rust::check(&tree, &rust, &mut build, &mut hits);
    go::check(&tree, &go, &mut hits);
    hits.extend(writers.into_iter().map(|hit| perl::check(&tree, &build, hit)));
    c::check(&index, &c, &build, &mut hits);
    Ok(Report::new(&tree, hits, &unread, options))
}

fn outline(tree: &Tree, id: FileId, bytes: &[u8]) -> (Outline, Vec<Hit>) {
    let text = || String::from_utf8_lossy(bytes);
    let mut hits = Vec::new();
    let outline = match tree.files[id].language {
        language @ (Language::Source | Language::Header | Language::Assembly) => {
            Outline::C(c::Outline::of(bytes, language == Language::Assembly))
        }
        Language::Script(dialect) => script::Script::of(dialect, tree.files[id].name(), bytes)
            .map_or(Outline::Nothing, Outline::Script),
        Language::Bazel => bazel::Outline::of(bytes).map_or(Outline::Nothing, Outline::Bazel),
        Language::Perl => perl::x86_assembly(id, &text()).map_or(Outline::Nothing, Outline::Writes),
        Language::Rust => Outline::Rust(rust::Outline::of(&text())),
        Language::Go => Outline::Go(go::Outline::of(&tree.files[id], &text())),
        Language::Plain(kind) => {
            plain::check(tree, id, kind, &text(), &mut hits);
            Outline::Nothing
        }
    };
    (outline, hits)
}
