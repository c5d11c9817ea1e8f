//! One file for each kind of fault: its documentation, its messages, and what recognises it.

pub mod arch_gate;
pub mod arch_list;
pub mod flags_above_cpu;
pub mod missing_syscall;
pub mod mixed_worlds;
pub mod old_autotools;
pub mod old_emulator;
pub mod old_go_pin;
pub mod old_rust_pin;
pub mod page_size;
pub mod unreadable;
pub mod wheel_tag;
pub mod wrong_macro;
pub mod x86_only;

use loongsmith_report::Rule;

/// Every rule of `scan`.
pub const RULES: &[Rule] = &[
    arch_gate::RULE,
    arch_list::RULE,
    flags_above_cpu::RULE,
    missing_syscall::RULE,
    mixed_worlds::RULE,
    old_autotools::RULE,
    old_emulator::RULE,
    old_go_pin::RULE,
    old_rust_pin::RULE,
    page_size::RULE,
    unreadable::RULE,
    wheel_tag::RULE,
    wrong_macro::RULE,
    x86_only::RULE,
];

/// Declares the kinds of a rule: `NAME: Severity, message, consequence, cure;`.
macro_rules! kinds {
    ($($name:ident: $severity:ident, $message:literal, $consequence:expr, $cure:expr;)*) => {$(
        pub static $name: crate::hit::Kind = crate::hit::Kind {
            rule: &RULE,
            severity: loongsmith_report::Severity::$severity,
            message: $message,
            consequence: $consequence,
            cure: $cure,
        };
    )*};
}
use kinds;
