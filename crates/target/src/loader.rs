//! The dynamic loaders of LoongArch systems, and where they look for libraries.

use crate::world::World;

/// The directories that a distribution's glibc loader searches without being told, in Debian's order. Each loader has
/// only some of them. `/usr/local/lib` is in none: it takes `ld.so.conf` and `ldconfig`.
pub const LIBRARY_DIRS: [&str; 6] = [
    "/lib/loongarch64-linux-gnu",
    "/usr/lib/loongarch64-linux-gnu",
    "/lib64",
    "/usr/lib64",
    "/lib",
    "/usr/lib",
];

/// A C library.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Libc {
    Glibc,
    Musl,
}

/// The program interpreter of one world and C library.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Loader {
    pub world: World,
    pub libc: Libc,
    /// For the `lp64d` ABI.
    pub path: &'static str,
}

impl Loader {
    pub const GLIBC: Self =
        Self { world: World::New, libc: Libc::Glibc, path: "/lib64/ld-linux-loongarch-lp64d.so.1" };
    pub const MUSL: Self =
        Self { world: World::New, libc: Libc::Musl, path: "/lib/ld-musl-loongarch64.so.1" };
    pub const OLD_WORLD: Self = Self { world: World::Old, libc: Libc::Glibc, path: "/lib64/ld.so.1" };
    pub const ALL: [Self; 3] = [Self::GLIBC, Self::MUSL, Self::OLD_WORLD];

    /// The loader that an interpreter's path or a needed library's name stands for, whatever its float ABI.
    pub fn named(path: &str) -> Option<Self> {
        match path.rsplit('/').next()? {
            "ld.so.1" => Some(Self::OLD_WORLD),
            name if name.starts_with("ld-linux-loongarch-") => Some(Self::GLIBC),
            // Alpine gives its C library, which is also the loader, the second name.
            name if name.starts_with("ld-musl-loongarch64") || name.starts_with("libc.musl-loongarch64") => {
                Some(Self::MUSL)
            }
            _ => None,
        }
    }

    /// The worlds whose programs a machine can load, given which files it has.
    pub fn worlds(exists: impl Fn(&str) -> bool) -> Vec<World> {
        Self::ALL.into_iter().filter(|loader| exists(loader.path)).map(|loader| loader.world).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loader_is_known_by_its_file_name() {
        assert_eq!(Loader::ALL.map(|loader| Loader::named(loader.path)), Loader::ALL.map(Some));
        assert_eq!(Loader::named("ld-linux-loongarch-lp64s.so.1"), Some(Loader::GLIBC));
        assert_eq!(Loader::named("/lib64/ld-linux-x86-64.so.2"), None);
    }
}
