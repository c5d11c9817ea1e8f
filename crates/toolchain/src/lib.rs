//! Compilers and the place where they run: the cache, the managed Debian root, the sandbox and the wrappers.

mod apt;
mod fake_root;
pub mod files;
mod home;
pub mod host;
mod packages;
pub mod process;
mod root;
mod sandbox;
pub mod shell;
mod store;
mod toolchain;
pub mod wrappers;

pub use apt::{debian_sources, fetch_debian_source};
pub use home::{Ending, Home, Silent, Step, User};
pub use packages::{Package, PackageSet, check_package_name, unpack};
pub use sandbox::{Mount, Sandbox, View, check_namespaces};
pub use store::{Sha256, Store};
pub use toolchain::{Choice, TRIPLE, Toolchain};

pub type Result<T> = std::result::Result<T, loongsmith_report::Problem>;
