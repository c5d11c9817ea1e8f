//! Compilers and the place where they run: the managed Debian root, sysroots, the sandbox and the wrappers.

mod built_sysroot;
mod certificates;
mod debian;
mod fake_root;
pub mod host;
pub mod pool;
mod root;
mod sandbox;
mod sysroot;
mod toolchain;
pub mod wrappers;

pub use built_sysroot::{BuiltSysroot, SYSTEM_DIR, sysroot_behaviour, write_specs};
pub use debian::{
    control,
    download::{fetch_debian_source, fetch_packages},
    index::{Index, Query, debian_sources},
    package::{Package, check_package_name},
    resolve::{PackageSet, unpack},
};
pub use root::dir as root_dir;
pub use sandbox::{MOUNT_ROOT, Mount, Sandbox, View, check_namespaces};
pub use sysroot::Sysroot;
pub use toolchain::{TRIPLE, Toolchain, ToolchainSpec};
