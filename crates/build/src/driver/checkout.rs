//! What each build system needs in order to build for the target in a user's own checkout.

use std::{collections::BTreeMap, path::Path};

use loongsmith_base::{Result, Sha256, shell};
use loongsmith_recipe::{Layer, Name};
use loongsmith_target::{Platform, System};
use loongsmith_toolchain::{Sandbox, Toolchain, host};

use crate::{
    driver::{
        cargo::{self, Cargo},
        cmake,
        go::{self, Go},
        interface::Driver,
        meson,
    },
    paths::TOOLS,
};

/// The directory of the tools that gets [`Setup::files`]. Its `bin` comes first on `PATH`.
pub const DIR: &str = "checkout";

/// A command's sandbox, as it is being put together.
pub struct Setup<'a> {
    pub sandbox: &'a mut Sandbox,
    pub toolchain: &'a Toolchain,
    pub platform: Platform,
    pub ports: &'a [Name],
    /// Changes whenever what was built before may not be used again.
    pub id: &'a Sha256,
    /// A directory for this `id`, in which a tool may keep its cache.
    pub cache: &'a Path,
    /// Scripts and settings, by their paths in [`DIR`].
    pub files: BTreeMap<&'static str, String>,
}

impl Setup<'_> {
    /// Returns the file's path in the sandbox.
    fn add(&mut self, name: &'static str, text: String) -> String {
        self.files.insert(name, text);
        format!("{TOOLS}/{DIR}/{name}")
    }
}

pub struct Tool {
    programs: &'static [&'static str],
    /// Files that show a project to use it, whatever command is in front.
    marks: &'static [&'static str],
    pub packages: fn() -> Vec<&'static str>,
    pub layer: fn(Platform) -> Option<Layer>,
    pub equip: fn(&mut Setup) -> Result<()>,
}

const FOR_DOWNLOADS: [&str; 1] = ["git"];

const TOOLS_BY_MARK: [Tool; 5] = [
    Tool {
        programs: &["cargo", "rustc"],
        marks: &["Cargo.toml"],
        packages: || [&Cargo {}.packages()[..], &FOR_DOWNLOADS].concat(),
        layer: |platform| Cargo {}.layer(platform),
        equip: equip_cargo,
    },
    Tool {
        programs: &["go"],
        marks: &["go.mod", "go.work"],
        packages: || [&Go::default().packages()[..], &FOR_DOWNLOADS].concat(),
        layer: |platform| Go::default().layer(platform),
        equip: equip_go,
    },
    Tool {
        programs: &["cmake", "ctest"],
        marks: &["CMakeLists.txt", "CMakeCache.txt"],
        packages: || [&["cmake", "ninja-build"][..], &FOR_DOWNLOADS].concat(),
        layer: |_| None,
        equip: equip_cmake,
    },
    Tool {
        programs: &["meson", "ninja"],
        marks: &["meson.build", "meson-private"],
        packages: || [&["meson", "ninja-build"][..], &FOR_DOWNLOADS].concat(),
        layer: |_| None,
        equip: equip_meson,
    },
    Tool {
        programs: &["autoreconf", "autoconf", "automake"],
        marks: &["configure.ac", "configure.in", "config.status"],
        packages: || vec!["autoconf", "automake", "autotools-dev", "libtool"],
        layer: |_| None,
        equip: |_| Ok(()),
    },
];

/// The tools that a command may use in `dir`: those that it names, and those of the project or of a directory that it names.
pub fn tools_for(words: &[String], dir: &Path) -> Vec<&'static Tool> {
    let top = dir.ancestors().find(|dir| dir.join(".git").exists()).unwrap_or(dir);
    let mut dirs = Vec::from_iter(dir.ancestors().take_while(|dir| dir.starts_with(top)).map(Path::to_owned));
    dirs.extend(words.iter().map(|word| dir.join(word)).filter(|dir| dir.is_dir()));
    // A shell's script is one word.
    let is_named = |tool: &Tool| {
        words
            .iter()
            .flat_map(|word| word.split([' ', ';', '&', '|', '\n']))
            .any(|word| tool.programs.contains(&word))
    };
    let is_marked =
        |tool: &Tool| dirs.iter().any(|dir| tool.marks.iter().any(|mark| dir.join(mark).exists()));
    TOOLS_BY_MARK.iter().filter(|tool| is_named(tool) || is_marked(tool)).collect()
}

fn equip_cargo(setup: &mut Setup) -> Result<()> {
    let rustc = setup.add("rustc", cargo::rustc_script());
    let sandbox = &mut *setup.sandbox;
    for name in ["RUSTFLAGS", "CARGO_BUILD_RUSTFLAGS"] {
        sandbox.env.extend(std::env::var_os(name).map(|flags| (name.to_owned(), flags)));
    }
    cargo::hold_platform(sandbox, setup.platform, setup.toolchain, &rustc)?;
    if !host::IS_LOONGARCH {
        let host = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
        sandbox.set(&cargo::target_variable(&host, "LINKER"), format!("{TOOLS}/host/gcc"));
    }
    // cargo does not notice another C library, and would put build scripts among the host's.
    let build_dir = format!("{{workspace-root}}/target/loongsmith-{}", &setup.id.short()[..8]);
    sandbox.set("CARGO_BUILD_BUILD_DIR", build_dir);
    Ok(())
}

fn equip_go(setup: &mut Setup) -> Result<()> {
    if setup.platform.system == System::Static {
        setup.add(
            "bin/go",
            format!("#!/bin/sh\necho {} >&2\nexit 1\n", shell::quote(&format!("error: {}", go::NOT_STATIC))),
        );
        return Ok(());
    }
    // Go starts a program for another CPU through the one of this name.
    setup.add("bin/go_linux_loong64_exec", "#!/bin/sh\nexec \"$RUNNER\" \"$@\"\n".to_owned());
    let sandbox = &mut *setup.sandbox;
    if let Some(flag) = go::hold_platform(sandbox, setup.platform, setup.toolchain) {
        sandbox.set("GOFLAGS", format!("{flag} {}", std::env::var("GOFLAGS").unwrap_or_default()));
    }
    sandbox.set("CGO_ENABLED", std::env::var_os("CGO_ENABLED").unwrap_or_else(|| "1".into()));
    // It keeps test results too, and knows nothing of the CPU or the C library that they came from.
    sandbox.set("GOCACHE", setup.cache);
    if setup.toolchain.is_managed() {
        sandbox.set("GOROOT", "");
    }
    Ok(())
}

fn equip_cmake(setup: &mut Setup) -> Result<()> {
    let here = std::env::current_dir()?;
    let lines =
        cmake::toolchain_file(setup.sandbox, setup.toolchain, setup.ports, shell::text(&here)?, false)?;
    let file = setup.add("toolchain.cmake", lines.join("\n") + "\n");
    setup.sandbox.set("CMAKE_TOOLCHAIN_FILE", file);
    cmake::accept_old_projects(setup.sandbox);
    Ok(())
}

fn equip_meson(setup: &mut Setup) -> Result<()> {
    if !host::IS_LOONGARCH {
        setup.add("meson.ini", meson::cross_file(setup.sandbox).join("\n") + "\n");
        setup.add("bin/meson", include_str!("meson.sh").to_owned());
    }
    Ok(())
}
