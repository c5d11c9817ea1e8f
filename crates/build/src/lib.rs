//! The pipeline from a recipe to a tested package: plan, fetch, patch, build, audit, test.
//!
//! [`plan`] gives a [`Graph`] of immutable [`Unit`]s. Each later phase is a function of a [`Context`] and a unit, and
//! reads only what earlier phases made. [`build`] gives a [`Package`] for each unit, which is all that testing and
//! releasing need.
//!
//! This crate exists for the `loongsmith` command, and its items follow that command's needs.

mod apart;
pub mod check;
pub mod checkout;
pub mod checkpoint;
mod clean;
mod context;
mod count;
mod debug;
mod driver;
mod dry_run;
pub mod edits;
mod emulator;
mod env_script;
mod exports;
mod fingerprint;
mod freshness;
pub mod gate;
mod job;
mod journal;
mod launcher;
pub mod licences;
mod log;
mod newer_functions;
pub mod outputs;
mod package;
mod paths;
mod pipeline;
mod plan;
mod preflight;
pub mod python;
mod record;
mod run;
mod runtime_libraries;
mod sandbox;
mod secrets;
mod side_by_side;
pub mod source;
mod starts_on;
mod steps;
mod system;
mod unit;
mod unused;
mod workspace;

pub use clean::{CleanScope, Cleaned, clean};
pub use context::{BuildConfig, Context, SysrootRequest};
pub use count::InstructionCounts;
pub use debug::{Debuggee, debug};
pub use driver::{fence_cargo_workspace, makes_wheel};
pub use dry_run::{Forecast, LastPhase, dry_run};
pub use emulator::{build_emulator, is_emulator_built};
pub use env_script::{Environment, check_search_path, write_environment};
pub use exports::{Export, chosen_workspace};
pub use freshness::{DirtyReason, engine_checksum};
pub use launcher::Launcher;
pub use package::Package;
pub use pipeline::{build, build_packages};
pub use plan::{Graph, Request, configure, default_system, plan};
pub use preflight::{check_apart, preflight};
pub use record::{BuildRecord, NO_COMPILATION, changed_sources_warning};
pub use run::{Program, ProgramNeeds, run};
pub use sandbox::write_port_files;
pub use secrets::find_secret;
pub use side_by_side::{Attempt, build_side_by_side};
pub use starts_on::StartsOn;
pub use steps::Steps;
pub use system::{BuiltLayer, built_layers, open_sysroot};
pub use unit::{Pins, Unit, secrets_of};
pub use workspace::{PortDirs, Workspace};
