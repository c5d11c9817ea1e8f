//! Ports, and the way through them: plan, fetch, patch, build, audit, test, release, verify.
//!
//! This crate exists for the `loongsmith` command, and its items follow that command's needs.

mod build;
mod check;
mod checkpoint;
mod clean;
mod crashes;
mod driver;
mod edits;
mod env_script;
mod environment;
mod exports;
mod fetch;
mod forge;
mod gate;
mod given;
mod history;
mod init;
mod inputs;
mod junit;
mod launcher;
mod log;
mod new_patch;
mod outputs;
mod patch;
mod pending_patch;
mod plan;
mod port;
mod preflight;
mod prepare;
mod preview;
mod probe;
mod python;
mod release;
mod released_layout;
mod results;
mod runtime_libraries;
mod secrets;
mod shell;
mod sigill;
mod testing;
mod tree;
mod workspace;

pub use build::{Built, Made};
pub use check::Trial;
pub use clean::{Cleaned, clean};
pub use env_script::{Environment, check_search_path};
pub use exports::workspace_from_variable;
pub use forge::{Forge, Means};
pub use gate::{Audited, Requires};
pub use init::{NewPort, init};
pub use junit::Junit;
pub use launcher::Launcher;
use loongsmith_archive as archive;
pub use new_patch::{NewPatch, PatchRequest};
pub use plan::{Plan, Request, plan};
pub use port::{Hardware, Ladder, Place, Port, PortRung};
pub use preview::preview;
pub use probe::{Probe, Prober};
pub use release::{Manifest, Release, System, Verification, check_destination, verify};
pub use results::{CheckResult, Status, describe_status};
pub use secrets::secrets_of;
pub use testing::{TestSummary, test_for_release, test_ports};
pub use workspace::Workspace;

/// The name of a release's manifest.
pub const MANIFEST: &str = "loongsmith-release.json";
