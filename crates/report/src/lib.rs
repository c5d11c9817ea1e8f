//! Findings and their renderers: text, JSON, SARIF and HTML.

mod escape;
mod exit_status;
mod finding;
pub mod html;
mod json;
mod name;
mod problem;
mod rule;
mod sarif;
mod text;
mod verdict;

pub use crate::{
    escape::{printable, xml_escaped},
    exit_status::ExitStatus,
    finding::{CodePlace, Finding, RuleId, Severity, SourceLine},
    json::json,
    name::{UnknownName, closest},
    problem::Problem,
    rule::{Rule, rule_reference},
    sarif::sarif,
    text::{Paint, Tone, counted, grouped, listed, one_line},
    verdict::Verdict,
};
