//! A system's headers and libraries, built from recipes for the managed compilers.
//!
//! Its directory has `sysroot` (the C library, to compile against), `include/c++` and `lib` (the compiler's runtime),
//! and `runtime` (what programs find when they run).

use std::path::{Path, PathBuf};

use loongsmith_base::{Result, Sha256, files};
use loongsmith_target::{LIBRARY_DIRS, Libc, System};

use crate::sandbox::Mount;

/// Where the sandbox has the directory.
pub const SYSTEM_DIR: &str = "/loongsmith/system";
pub(crate) const SYSROOT: &str = "/loongsmith/system/sysroot";
pub(crate) const RUNTIME: &str = "/loongsmith/system/runtime";
const SPECS: &str = "link.specs";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct BuiltSysroot {
    pub system: System,
    pub dir: PathBuf,
    pub id: Sha256,
    /// The user's own C library, which takes the place of `sysroot`.
    pub user_dir: Option<PathBuf>,
    /// What its parts add to each link.
    pub link_flags: Vec<String>,
    /// Its libraries that go with any output that needs them, since the system lacks them.
    pub runtime_libraries: Vec<PathBuf>,
}

impl BuiltSysroot {
    pub fn has_cxx(&self) -> bool {
        self.dir.join("include/c++").exists()
    }

    pub(crate) fn mounts(&self) -> Vec<Mount> {
        let user = self.user_dir.iter().map(|dir| Mount::read_only(dir, SYSROOT));
        [Mount::read_only(&self.dir, SYSTEM_DIR)].into_iter().chain(user).collect()
    }

    /// Fills in the values of `scripts/system.sh`.
    pub(crate) fn wrapper_part(&self, is_cxx: bool) -> String {
        let compilers = "-iwithprefix include";
        let libc =
            format!("-isystem {SYSROOT}/usr/include/loongarch64-linux-gnu -isystem {SYSROOT}/usr/include");
        // glibc completes the compiler's headers with `#include_next`. musl replaces them.
        let c_headers = match self.system.libc() {
            Libc::Glibc => format!("{compilers} {libc}"),
            Libc::Musl => format!("{libc} {compilers}"),
        };
        let cxx_headers =
            ["", "/target", "/backward"].map(|dir| format!("-isystem {SYSTEM_DIR}/include/c++{dir}"));
        let libc_dirs = library_dirs(self.user_dir.as_ref().unwrap_or(&self.dir.join("sysroot")));
        // These lead to the start files, and make `-print-file-name` tell the truth.
        let mut link_flags = vec![format!("-specs={SYSTEM_DIR}/{SPECS}"), format!("-B{SYSTEM_DIR}/lib/")];
        link_flags.extend(libc_dirs.iter().map(|dir| format!("-B{SYSROOT}{dir}/")));
        link_flags.extend_from_slice(&self.link_flags);
        include_str!("scripts/system.sh")
            .replace("@SYSROOT@", SYSROOT)
            .replace("@TRIPLE@", self.system.triple())
            .replace("@IS_CXX@", if is_cxx { "1" } else { "''" })
            .replace("@CXX_HEADERS@", &cxx_headers.join(" "))
            .replace("@C_HEADERS@", &c_headers)
            .replace("@LINK_FLAGS@", &link_flags.join(" "))
    }
}

fn library_dirs(libc: &Path) -> Vec<&'static str> {
    LIBRARY_DIRS.into_iter().filter(|dir| libc.join(&dir[1..]).is_dir()).collect()
}

/// Writes GCC's specs into a system's directory. With them, a link sees none of the compiler's own libraries.
/// The start files that a C library may lack are named in full, or the search would go on to Debian's.
pub fn write_specs(dir: &Path, system: System, libc: &Path) -> Result<()> {
    let dirs = library_dirs(libc);
    let start = dirs.iter().find(|dir| libc.join(&dir[1..]).join("crt1.o").exists()).unwrap_or(&"/usr/lib");
    let search =
        [format!("{SYSTEM_DIR}/lib")].into_iter().chain(dirs.iter().map(|dir| format!("{SYSROOT}{dir}")));
    let search: Vec<_> = search.map(|dir| format!("-L{dir} -rpath-link {dir}")).collect();
    let (own, loader) = match system.loader() {
        Some(loader) => {
            ("", format!("%{{!shared:%{{!static:%{{!static-pie:%{{!r:-dynamic-linker {}}}}}}}}}", loader.path))
        }
        None => (
            "*self_spec:\n+ %{!shared:%{!r:%{!static-pie:-static}}}\n\n",
            "%{shared:%ethe system static has no shared libraries, so turn them off or choose another --system}".to_owned(),
        ),
    };
    let specs = format!(
        include_str!("link.specs.in"),
        own = own,
        start = format_args!("{SYSROOT}{start}"),
        search = search.join(" "),
        loader = loader
    );
    Ok(files::write(&dir.join(SPECS), specs)?)
}

/// Text that changes whenever compilers would be led to a system's files in another way.
pub fn sysroot_behaviour() -> &'static str {
    concat!(
        include_str!("built_sysroot.rs"),
        include_str!("scripts/system.sh"),
        include_str!("link.specs.in")
    )
}
