//! Which reader a file gets.

use crate::tree::path;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    /// C, C++ or one of their dialects.
    Source,
    Header,
    Assembly,
    /// It may write assembly.
    Perl,
    Script(Dialect),
    Bazel,
    Rust,
    Go,
    /// `config.guess` or `config.sub`.
    ConfigScript,
    CargoLock,
    CargoManifest,
    GoMod,
    /// `package.json`.
    NpmManifest,
    NpmLock,
    Pom,
    /// A build script or a catalogue of versions.
    Gradle,
    /// A workflow of a CI service, or another file of settings.
    Settings,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    CMake,
    Make,
    Meson,
    Python,
    Shell,
    Autoconf,
    /// And Java, which is near enough.
    JavaScript,
    /// The install scripts of a `package.json`.
    Npm,
}

/// What autotools copy into a tree. They know every system, and hold no choice of the project's.
#[rustfmt::skip]
const BOILERPLATE: &[&str] = &[
    "aclocal.m4", "libtool.m4", "ltmain.sh", "ltconfig", "libtool", "install-sh", "depcomp", "compile", "missing",
    "config.rpath", "config.status", "test-driver", "ylwrap", "ar-lib", "host-cpu-c-abi.m4",
];

impl Language {
    /// Whether the reader of C takes it.
    pub fn is_c(self) -> bool {
        matches!(self, Self::Source | Self::Header | Self::Assembly)
    }

    /// `head` gives the first bytes, for a script whose name does not tell.
    pub fn of(path: &str, head: impl FnOnce() -> Vec<u8>) -> Option<Self> {
        let name = path::name(path);
        Self::named(name).or_else(|| {
            if name.contains('.') || BOILERPLATE.contains(&name) {
                return None;
            }
            let head = head();
            let first = loongsmith_base::text::strip_bom(&head)
                .strip_prefix(b"#!")?
                .split(|byte| *byte == b'\n')
                .next()?;
            let mut words = str::from_utf8(first).ok()?.split(['/', ' ', '\r']);
            words
                .any(|word| ["sh", "bash", "dash", "ksh", "zsh"].contains(&word))
                .then_some(Self::Script(Dialect::Shell))
        })
    }

    pub fn named(name: &str) -> Option<Self> {
        let lower = name.to_ascii_lowercase();
        let whole = lower.strip_suffix(".in").unwrap_or(&lower);
        let (stem, extension) = whole.rsplit_once('.').unwrap_or((whole, ""));
        Some(match (stem, extension) {
            (_, "c" | "cc" | "cpp" | "cxx" | "c++" | "cu" | "hip") => Self::Source,
            (_, "h" | "hh" | "hpp" | "hxx" | "h++" | "inl" | "ipp" | "tcc" | "cuh") => Self::Header,
            (_, "s" | "sx" | "asm" | "nasm") => Self::Assembly,
            (_, "pl") => Self::Perl,
            (_, "rs") => Self::Rust,
            (_, "go") => Self::Go,
            (_, "py" | "pyx") | ("sconstruct" | "sconscript" | "wscript", "") => {
                Self::Script(Dialect::Python)
            }
            (_, "bzl" | "bazel" | "build") if stem != "meson" => Self::Bazel,
            _ if name == "BUILD" || name == "WORKSPACE" => Self::Bazel,
            (_, "cmake") if stem.ends_with(".h") => Self::Header,
            (_, "cmake") | ("cmakelists", "txt") => Self::Script(Dialect::CMake),
            ("meson", "build" | "options") | ("meson_options", "txt") => Self::Script(Dialect::Meson),
            ("config", "guess" | "sub") | ("configfsf", "guess" | "sub") => Self::ConfigScript,
            ("makefile" | "gnumakefile" | "make" | "makeconfig", _)
            | (_, "mk" | "mak" | "make" | "am" | "makefile") => Self::Script(Dialect::Make),
            (_, "inc") => Self::Header,
            ("configure", "") if whole.len() == name.len() => Self::Script(Dialect::Shell),
            (_, "m4" | "sh") if BOILERPLATE.contains(&whole) => return None,
            ("configure", "" | "ac") | (_, "m4") => Self::Script(Dialect::Autoconf),
            (_, "sh" | "bash" | "dockerfile") | ("dockerfile" | "containerfile", _) => {
                Self::Script(Dialect::Shell)
            }
            ("cargo", "lock") => Self::CargoLock,
            ("cargo", "toml") => Self::CargoManifest,
            ("go", "mod") => Self::GoMod,
            ("package", "json") => Self::NpmManifest,
            ("package-lock" | "npm-shrinkwrap", "json") | ("yarn", "lock") | ("pnpm-lock", "yaml") => {
                Self::NpmLock
            }
            (_, "js" | "cjs" | "mjs" | "java") if !stem.ends_with(".min") => {
                Self::Script(Dialect::JavaScript)
            }
            ("pom", "xml") => Self::Pom,
            (_, "gradle") => Self::Gradle,
            _ if whole.ends_with(".gradle.kts") || whole.ends_with(".versions.toml") => Self::Gradle,
            (_, "yml" | "yaml" | "toml" | "bazelrc") | ("setup", "cfg") | ("jenkinsfile", "") => {
                Self::Settings
            }
            _ => return None,
        })
    }
}

pub fn is_archive(path: &str) -> bool {
    [".tar", ".tgz", ".tar.gz", ".tar.xz", ".tar.bz2", ".tar.zst", ".zip", ".crate"]
        .iter()
        .any(|end| path.ends_with(end))
}
