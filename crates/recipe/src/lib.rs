//! `port.toml`: its format and validation, the files that belong to a port, and the shipped ports.
//!
//! A driver's own keys and the `[doctor]` table are left to their owners, which read them as a [`Section`].

mod document;
mod format;
mod layer;
mod named;
mod port;
mod source;
mod stray;
mod validate;
mod values;

pub use document::{Document, Invalid, Section, at, invalid, reject_keys};
pub use format::{
    AuditSettings, Check, EnvironmentSettings, ExpectedCrash, Input, Needs, Output, OutputKind, Patch,
    PortOption, Recipe, Requirement, Step, SuppliedElsewhere,
};
pub use layer::{Language, Layer};
pub use named::is_licence;
pub use port::{Port, PortPath, RECIPE, recipe_in, shipped_checksum};
pub use source::{Location, Origin, Pinned, Source};
pub use stray::holds_credentials;
pub use validate::parse;
pub use values::{
    Conditional, Conditions, FileName, Name, NonEmpty, NpmName, Pattern, RelativePath, Variable,
};
