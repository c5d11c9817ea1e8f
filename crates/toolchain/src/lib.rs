//! Compilers and the place where they run: the managed Debian root, the sandbox and the wrappers.

mod apt;
mod fake_root;
pub mod host;
mod packages;
mod root;
mod sandbox;
mod sysroot;
mod toolchain;
pub mod wrappers;

pub use apt::{debian_sources, fetch_debian_source};
pub use packages::{Package, PackageSet, check_package_name, unpack};
pub use sandbox::{MOUNT_ROOT, Mount, Sandbox, View, check_namespaces};
pub use sysroot::Sysroot;
pub use toolchain::{TRIPLE, Toolchain, ToolchainSpec};
