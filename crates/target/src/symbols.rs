//! Which systems have which of the C library's symbols. `cargo xtask symbols` makes both tables.

use std::{collections::HashMap, fmt, sync::LazyLock};

use loongsmith_report::listed;

use crate::{distribution::Distribution, glibc::GlibcVersion, loader::Libc, system::System};

/// Lines of `LIBRARY NAME VERSION,... [SIZE]`. It is derived from other ports' lists, and not from a real system.
const OLD_WORLD: &str = include_str!("symbols/old-world.txt");
/// Lines of `NAME GLIBC [musl]`, for each of glibc's symbols that some system lacks.
const FUNCTIONS: &str = include_str!("symbols/functions.txt");

const OLD_LIBRARIES: [(&str, &str); 8] = [
    ("c", "libc.so.6"),
    ("m", "libm.so.6"),
    ("pthread", "libpthread.so.0"),
    ("dl", "libdl.so.2"),
    ("rt", "librt.so.1"),
    ("util", "libutil.so.1"),
    ("resolv", "libresolv.so.2"),
    ("ld", "ld.so.1"),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct OldSymbol {
    pub library: &'static str,
    pub name: &'static str,
    /// Without `GLIBC_`.
    pub version: &'static str,
}

/// What the old world's glibc is taken to have.
pub fn old_world_symbols() -> impl Iterator<Item = OldSymbol> {
    let read = |line: &'static str| {
        let [stem, name, versions, ..] = Vec::from_iter(line.split(' '))[..] else { return None };
        let (_, library) = OLD_LIBRARIES.into_iter().find(|(own, _)| *own == stem)?;
        Some(versions.split(',').map(move |version| OldSymbol { library, name, version }))
    };
    OLD_WORLD.lines().filter_map(read).flatten()
}

static OLD_SYMBOLS: LazyLock<HashMap<&str, Vec<OldSymbol>>> = LazyLock::new(|| {
    let mut symbols = HashMap::<_, Vec<_>>::new();
    old_world_symbols().for_each(|symbol| symbols.entry(symbol.name).or_default().push(symbol));
    symbols
});

static BY_NAME: LazyLock<HashMap<&str, LibcSymbol>> = LazyLock::new(|| {
    let read = |line: &'static str| {
        let mut words = line.split(' ');
        let (name, since) = (words.next()?, words.next()?.parse().ok()?);
        Some((name, LibcSymbol { name, since, in_musl: words.next().is_some() }))
    };
    FUNCTIONS.lines().filter_map(read).collect()
});

/// Whether the old world's `library`, such as `libm.so.6`, has the symbol under a version such as `GLIBC_2.27`.
/// `None` is for a library that the table does not cover.
pub fn old_world_has(library: &str, name: &str, version: &str) -> Option<bool> {
    let is_it = |symbol: &OldSymbol| {
        symbol.library == library && Some(symbol.version) == version.strip_prefix("GLIBC_")
    };
    OLD_LIBRARIES
        .iter()
        .any(|(_, own)| *own == library)
        .then(|| OLD_SYMBOLS.get(name).into_iter().flatten().any(is_it))
}

/// One of glibc's symbols that some system lacks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LibcSymbol {
    pub name: &'static str,
    /// The first glibc that had it, on any architecture.
    pub since: GlibcVersion,
    in_musl: bool,
}

impl LibcSymbol {
    pub fn named(name: &str) -> Option<Self> {
        BY_NAME.get(name).copied()
    }

    pub fn all() -> impl Iterator<Item = Self> {
        BY_NAME.values().copied()
    }

    /// Whether C code can call it, although the C library may not export it.
    pub fn can_be_called(self, system: System, glibc: Option<GlibcVersion>) -> bool {
        // Before glibc 2.33 these were linked into each program. In musl, the last two are macros.
        let is_everywhere = ["stat", "fstat", "lstat", "fstatat", "mknod", "mknodat", "isinf", "isnan"];
        is_everywhere.contains(&self.name.trim_end_matches("64")) || self.is_in(system, glibc)
    }

    /// Whether the system's C library exports it. `glibc` is the version of a new-world system that has a later one.
    pub fn is_in(self, system: System, glibc: Option<GlibcVersion>) -> bool {
        let of_distribution = || Distribution::running(system).find_map(|distribution| distribution.glibc);
        match system {
            System::OldWorld => OLD_SYMBOLS.contains_key(self.name),
            _ if system.libc() == Libc::Musl => self.in_musl,
            _ => glibc.or(system.glibc()).or_else(of_distribution).is_some_and(|own| self.since <= own),
        }
    }
}

/// Its name, its version, and the systems that have it.
impl fmt::Display for LibcSymbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` came with glibc {}; ", self.name, self.since)?;
        match &Vec::from_iter(System::ALL.into_iter().filter(|system| self.is_in(*system, None)))[..] {
            [] => f.write_str("no system has it"),
            [one] => write!(f, "only the system {one} has it"),
            several => write!(f, "the systems {} have it", listed(several, 5)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_says_since_when_and_where() {
        let said = |name| LibcSymbol::named(name).map(|symbol| symbol.to_string());
        assert_eq!(
            said("strlcpy").unwrap(),
            "`strlcpy` came with glibc 2.38; the systems debian, musl, static have it"
        );
        assert_eq!(
            said("arc4random").unwrap(),
            "`arc4random` came with glibc 2.36; the systems glibc-2.36, debian have it"
        );
        assert_eq!(
            said("pidfd_spawn").unwrap(),
            "`pidfd_spawn` came with glibc 2.39; only the system debian has it"
        );
        assert_eq!(said("malloc"), None);
        assert_eq!(BY_NAME.len(), FUNCTIONS.lines().count());
    }

    #[test]
    fn an_old_symbol_must_be_in_the_library_and_version_that_are_named() {
        assert_eq!(old_world_has("libpthread.so.0", "pthread_create", "GLIBC_2.2"), Some(true));
        assert_eq!(old_world_has("libpthread.so.0", "pthread_create", "GLIBC_2.27"), Some(false));
        assert_eq!(old_world_has("libc.so.6", "dlopen", "GLIBC_2.27"), Some(false));
        assert_eq!(old_world_has("ld.so.1", "__tls_get_addr", "GLIBC_2.27"), Some(true));
        assert_eq!(old_world_has("libz.so.1", "deflate", "ZLIB_1.2.0"), None);
    }
}
