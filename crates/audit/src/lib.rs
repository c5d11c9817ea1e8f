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

mod baseline;
mod collect;
mod dispatch;
mod distributions;
mod examine;
mod file_report;
mod gap;
mod gpu;
mod input;
mod instruction;
mod judge;
mod libraries;
mod models;
mod options;
mod pattern;
mod platforms;
mod render;
mod report;
mod rules;
mod subject;
mod summary;
mod symbols;
mod wheel;

use std::path::Path;

pub use crate::{
    file_report::{FileReport, FunctionUse, Models, Needs},
    gap::Gap,
    gpu::image::{GpuArgument, GpuForm, GpuImage, GpuKernel},
    options::{Allowance, BadAllowance, Options, TargetCpu},
    report::{Baseline, Report},
    rules::{
        RULES, SYSTEM_RULES, isa_allowed::RULE as ISA_ALLOWED, libc_symbol::RULE as LIBC_SYMBOL,
        library::RULE as NEEDED_LIBRARY, nothing_to_audit::RULE as NOTHING_TO_AUDIT,
        system::RULE as WRONG_SYSTEM, unreadable::RULE as UNREADABLE,
    },
};
pub use loongsmith_archive::Limits;
pub use loongsmith_elf::FileKind;
pub use loongsmith_report::Verdict;

/// Audits files, directories and archives. It always gives a report: what cannot be read is a finding in it.
///
/// It hands work to rayon's global pool and waits for it, so do not call it from one of that pool's threads.
pub fn audit<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>, options: &Options) -> Report {
    let paths: Vec<_> = paths.into_iter().map(|path| path.as_ref().to_owned()).collect();
    summary::summarise(&paths, collect::collect(&paths, options, false), options)
}
