//! Testing packages on a machine, and remembering the results.

mod backtrace;
mod config;
mod crashes;
pub(crate) mod faults;
mod history;
mod junit;
mod policy;
mod probe;
pub(crate) mod released_layout;
mod results;
mod runner;

pub use config::TestConfig;
pub use junit::Junit;
pub use policy::{ReleaseResults, TestSummary, results_for_release, test, test_for_release};
pub use probe::{Probe, Prober};
pub use released_layout::is_shared_library;
pub use results::{CheckRecord, CheckResult, FailedCheck, Status, describe_status};
pub use runner::run_checks;
