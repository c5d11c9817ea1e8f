//! The rules: one a file, each with its own documentation.

pub mod allowance_unused;
pub mod code_model;
pub mod cxx_runtime;
pub mod float_abi;
pub mod foreign;
pub mod glibc;
pub mod gpu_image;
mod isa_above;
mod isa_allowed;
pub mod isa_guarded;
mod isa_unproven;
pub mod library;
pub mod not_compiled;
pub mod nothing_to_audit;
pub mod packed_code;
pub mod page_size;
pub mod recorded_flags;
pub mod required;
pub mod rpath;
pub mod unreadable;
mod uses;
pub mod wheel_record;
pub mod wheel_tag;
pub mod world;
pub mod world_mix;

use loongsmith_elf::Elf;
use loongsmith_reach::Code;
use loongsmith_report::Rule;

pub use self::{
    isa_allowed::RULE as ISA_ALLOWED,
    library::RULE as NEEDED_LIBRARY,
    nothing_to_audit::RULE as NOTHING_TO_AUDIT,
    unreadable::RULE as UNREADABLE,
    uses::{Uses, check_instructions},
};
use crate::{Options, input::Place};

/// Every rule of the audit, in the order of the reference.
pub static RULES: &[Rule] = &[
    isa_above::RULE,
    isa_unproven::RULE,
    isa_guarded::RULE,
    isa_allowed::RULE,
    allowance_unused::RULE,
    required::RULE,
    recorded_flags::RULE,
    not_compiled::RULE,
    packed_code::RULE,
    gpu_image::RULE,
    foreign::RULE,
    float_abi::RULE,
    world::RULE,
    world_mix::RULE,
    glibc::RULE,
    library::RULE,
    page_size::RULE,
    code_model::RULE,
    cxx_runtime::RULE,
    rpath::RULE,
    wheel_tag::RULE,
    wheel_record::RULE,
    unreadable::RULE,
    nothing_to_audit::RULE,
];

/// The rules that tell whether a system can load a file, whatever its CPU.
pub static SYSTEM_RULES: &[Rule] =
    &[library::RULE, page_size::RULE, world::RULE, world_mix::RULE, glibc::RULE, unreadable::RULE];

/// One LoongArch64 ELF file, as a rule sees it.
pub struct Subject<'a> {
    pub elf: &'a Elf<'a>,
    pub code: &'a Code<'a>,
    pub place: &'a Place,
    pub options: &'a Options,
}
