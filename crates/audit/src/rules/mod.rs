//! The rules: one a file, each with its own documentation.
//!
//! A new rule is a file like `float_abi.rs`, its `mod` line, and a row in [`CHECKS`]. Then regenerate the reference with
//! `UPDATE_DOCS=1 cargo test -p loongsmith-audit reference`.

pub mod allowance_unused;
pub mod code_model;
pub mod cxx_runtime;
pub mod float_abi;
pub mod foreign;
pub mod glibc;
pub mod gpu_image;
pub mod isa_above;
pub mod isa_allowed;
pub mod isa_call;
pub mod isa_guarded;
pub mod isa_unproven;
pub mod libc_symbol;
pub mod library;
pub mod not_compiled;
pub mod nothing_to_audit;
pub mod package_architecture;
pub mod packed_code;
pub mod page_size;
pub mod recorded_flags;
pub mod required;
pub mod rpath;
pub mod symbol;
pub mod system;
pub mod unreadable;
pub mod uses;
pub mod wheel_policy;
pub mod wheel_record;
pub mod wheel_tag;
pub mod world;
pub mod world_mix;

use std::sync::LazyLock;

use loongsmith_report::{Finding, Rule};

use crate::{
    file_report::FileReport,
    input::error::ReadError,
    options::Options,
    subject::{Examined, Subject},
};

/// When a rule's check runs.
#[derive(Clone, Copy)]
pub enum Check {
    /// On each LoongArch64 ELF file, needed libraries included.
    File(fn(&Subject, &mut FileReport) -> Result<(), ReadError>),
    /// The same without needed libraries, whose packaging is not the inputs' fault.
    Input(fn(&Subject, &mut FileReport) -> Result<(), ReadError>),
    /// Once, on all files.
    All(fn(&[Examined], &Options) -> Vec<Finding>),
    /// The same, for findings that belong to one file and depend on the others.
    Together(fn(&mut [Examined], &Options)),
    /// It needs the walk's, the proof's or the loader's results, and is called where those are made.
    Inline,
}

/// In the order of the reference, and of the checks. `wheel_tag` reads what `glibc` records.
pub const CHECKS: &[(Rule, Check)] = &[
    (isa_above::RULE, Check::Inline),
    (isa_unproven::RULE, Check::Inline),
    (isa_guarded::RULE, Check::Inline),
    (isa_allowed::RULE, Check::Inline),
    (isa_call::RULE, Check::Inline),
    (required::RULE, Check::Inline),
    (recorded_flags::RULE, Check::Inline),
    (not_compiled::RULE, Check::Inline),
    (packed_code::RULE, Check::Inline),
    (foreign::RULE, Check::Inline),
    (world::RULE, Check::File(world::check)),
    (world_mix::RULE, Check::All(world_mix::check)),
    (float_abi::RULE, Check::File(float_abi::check)),
    (glibc::RULE, Check::File(glibc::check)),
    (system::RULE, Check::Together(system::check)),
    (libc_symbol::RULE, Check::Together(libc_symbol::check)),
    (library::RULE, Check::Inline),
    (symbol::RULE, Check::Inline),
    (page_size::RULE, Check::File(page_size::check)),
    (gpu_image::RULE, Check::File(gpu_image::check)),
    (package_architecture::RULE, Check::Together(package_architecture::check)),
    (wheel_tag::RULE, Check::Input(wheel_tag::check)),
    (wheel_policy::RULE, Check::Input(wheel_policy::check)),
    (wheel_record::RULE, Check::Inline),
    (cxx_runtime::RULE, Check::Input(cxx_runtime::check)),
    (rpath::RULE, Check::Input(rpath::check)),
    (code_model::RULE, Check::Inline),
    (allowance_unused::RULE, Check::All(allowance_unused::check)),
    (unreadable::RULE, Check::Inline),
    (nothing_to_audit::RULE, Check::Inline),
];

/// Every rule of the audit.
pub static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| CHECKS.iter().map(|(rule, _)| *rule).collect());

/// The rules that tell whether a system can load a file, whatever its CPU.
pub static SYSTEM_RULES: &[Rule] = &[
    library::RULE,
    symbol::RULE,
    page_size::RULE,
    world::RULE,
    world_mix::RULE,
    glibc::RULE,
    unreadable::RULE,
];
