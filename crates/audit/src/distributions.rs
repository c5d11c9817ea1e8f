//! The distributions whose loader and runtime libraries can start a file.

use loongsmith_elf::FileKind;
use loongsmith_target::{DISTRIBUTIONS, Distribution, Libc, Loader, System};

use crate::{rules::system, subject::Examined};

/// Other libraries are taken to be installed.
pub fn starting(examined: &Examined) -> Vec<String> {
    let file = &examined.file;
    if !file.is_loongarch64() || !matches!(file.kind, FileKind::Executable | FileKind::Library) {
        return Vec::new();
    }
    let links = || file.needs.interpreter.iter().chain(&file.needs.libraries);
    let needs_musl = links().any(|name| Loader::named(name) == Some(Loader::MUSL) || name == "libc.so");
    let starts = |distribution: &&Distribution| {
        let has_libc = match distribution.system {
            _ if links().next().is_none() => true,
            System::Static => false,
            system if system.libc() == Libc::Musl => needs_musl,
            system => !needs_musl && file.needs.glibc <= distribution.glibc.or(system.glibc()),
        };
        // Its own C library is of the new world.
        let world = if distribution.system == System::Static {
            loongsmith_target::World::New
        } else {
            distribution.system.world()
        };
        let is_of_world =
            file.world.map_or(file.both_worlds || file.kind == FileKind::Library, |own| own == world);
        let needs = || examined.dynamic.required_versions();
        let has_runtime = system::last_versions(distribution.system)
            .iter()
            .all(|last| system::newer_than(last, needs()).is_none());
        has_libc && is_of_world && has_runtime
    };
    DISTRIBUTIONS.iter().filter(starts).map(|distribution| distribution.name.to_owned()).collect()
}
