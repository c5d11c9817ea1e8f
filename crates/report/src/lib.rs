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

pub use escape::printable;
pub use exit_status::ExitStatus;
pub use finding::{CodePlace, Finding, RuleId, Severity, SourceLine};
pub use json::json;
pub use name::{UnknownName, closest};
pub use problem::Problem;
pub use rule::{Rule, rule_reference};
pub use sarif::sarif;
pub use text::{Paint, Tone, counted, grouped, listed, one_line};
