//! Tells whether a binary runs on a given LoongArch CPU and system. It needs no toolchain and writes no file.
//!
//! ```no_run
//! use loongsmith_audit::{Options, Verdict, audit};
//!
//! let mut options = Options::new(loongsmith_target::Profile::DEFAULT);
//! options.glibc = Some("2.38".parse()?);
//! let report = audit(["dist"], &options);
//! if report.verdict != Verdict::Fits {
//!     eprint!("{report}");
//! }
//! # Ok::<(), loongsmith_target::BadGlibcVersion>(())
//! ```

mod collect;
mod examine;
mod gap;
mod gpu;
mod input;
mod libraries;
mod models;
mod options;
mod pattern;
mod render;
mod report;
mod rules;
mod wheel;
mod whole;

use std::path::Path;

pub use gap::Gap;
pub use gpu::{GpuArgument, GpuForm, GpuImage, GpuKernel};
pub use loongsmith_archive::Limits;
pub use loongsmith_elf::FileKind;
pub use options::{Allowance, BadAllowance, Options, Target};
pub use report::{FileReport, FunctionUse, Models, Needs, Report, Verdict};
pub use rules::{ISA_ALLOWED, NEEDED_LIBRARY, NOTHING_TO_AUDIT, RULES, SYSTEM_RULES, UNREADABLE};

/// Audits files, folders and archives. It always gives a report: what cannot be read is a finding in it.
///
/// It hands work to rayon's global pool and waits for it, so do not call it from one of that pool's threads.
pub fn audit<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>, options: &Options) -> Report {
    let paths: Vec<_> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
    whole::conclude(&paths, collect::collect(&paths, options, false), options)
}
