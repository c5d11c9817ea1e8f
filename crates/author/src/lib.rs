//! Writing ports: `init` makes a first recipe, `shell` enters a build, and `patch` keeps what was edited there.
//!
//! This crate exists for the `loongsmith` command, and its items follow that command's needs.

mod init;
mod new_patch;
mod pending_patch;
mod shell;

pub use init::{NewPort, init, licence_of};
pub use new_patch::{NewPatch, PatchRequest, discard_edits, save_patch};
pub use shell::shell;
