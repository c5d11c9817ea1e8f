//! One file for each kind of fault: its documentation, its messages, and what recognises it.
//!
//! A new rule is a file like `old_emulator.rs`, with a `#[test]` or a case in `tests/it/cases`, its `mod` line, and a row
//! in [`CHECKS`]. Then regenerate the reference with `UPDATE_DOCS=1 cargo test -p loongsmith-scan reference`.

pub mod arch_gate;
pub mod arch_list;
pub mod cpu_name;
pub mod flags_above_cpu;
pub mod missing_function;
pub mod missing_syscall;
pub mod mixed_worlds;
pub mod no_prebuilt;
pub mod old_autotools;
pub mod old_emulator;
pub mod old_go_pin;
pub mod old_java_pin;
pub mod old_npm_pin;
pub mod old_rust_pin;
pub mod page_size;
pub mod unbuilt_source;
pub mod unreadable;
pub mod wheel_tag;
pub mod wrong_cpu;
pub mod wrong_macro;
pub mod x86_only;

use std::sync::LazyLock;

use loongsmith_report::Rule;

use crate::source::Check;

/// Each rule with its own check, if it has one. The readers of the languages also apply rules as they go.
pub const CHECKS: &[(Rule, Option<Check>)] = &[
    (arch_gate::RULE, Some(arch_gate::check)),
    (arch_list::RULE, Some(arch_list::check)),
    (cpu_name::RULE, Some(cpu_name::check)),
    (flags_above_cpu::RULE, Some(flags_above_cpu::check)),
    (missing_function::RULE, Some(missing_function::check)),
    (missing_syscall::RULE, None),
    (mixed_worlds::RULE, Some(mixed_worlds::check)),
    (no_prebuilt::RULE, Some(no_prebuilt::check)),
    (old_autotools::RULE, Some(old_autotools::check)),
    (old_emulator::RULE, Some(old_emulator::check)),
    (old_go_pin::RULE, Some(old_go_pin::check)),
    (old_java_pin::RULE, Some(old_java_pin::check)),
    (old_npm_pin::RULE, Some(old_npm_pin::check)),
    (old_rust_pin::RULE, Some(old_rust_pin::check)),
    (page_size::RULE, Some(page_size::check)),
    (unbuilt_source::RULE, None),
    (unreadable::RULE, None),
    (wheel_tag::RULE, Some(wheel_tag::check)),
    (wrong_cpu::RULE, None),
    (wrong_macro::RULE, None),
    (x86_only::RULE, None),
];

/// Every rule of `scan`.
pub static RULES: LazyLock<Vec<Rule>> = LazyLock::new(|| CHECKS.iter().map(|(rule, _)| *rule).collect());
