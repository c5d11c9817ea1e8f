use std::collections::BTreeSet;

use loongsmith_elf::{FileKind, VersionNeed};
use loongsmith_report::{Finding, Rule, listed};
use loongsmith_target::{Libc, System};

use crate::{file_report::FileReport, options::Options, subject::Examined};

pub const RULE: Rule = Rule {
    id: "wrong-system",
    summary: "A loader, a library or a version of the C++ runtime that `--system` does not have.",
    docs: "
**Fails** when the interpreter is not the system's, when a needed library is neither among the inputs nor one that every machine
of the system has, or when the file needs a later version of `libstdc++.so.6` or `libgcc_s.so.1` than the system's oldest compiler gave it.

| System | Libraries | Runtime of |
|---|---|---|
| `glibc-2.36` | glibc's, `libgcc_s.so.1`, `libstdc++.so.6`, `libz.so.1` | GCC 12 |
| `old-world` | The same | GCC 8 |
| `musl` | musl, `libz.so.1` | |
| `debian` | Any: they are listed as not checked | Any |
| `static` | None, and no loader | |

With `--sysroot`, the libraries in it count instead. For `static`, a program also **fails** if it is tied to one world, and is
**unproven** unless its C library is marked as serving both.
",
};

#[rustfmt::skip]
const OF_GLIBC: &[&str] = &[
    "libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1", "libutil.so.1", "libresolv.so.2", "libanl.so.1",
    "libgcc_s.so.1", "libstdc++.so.6", "libz.so.1",
];
const OF_MUSL: &[&str] = &["libc.so", "libc.musl-loongarch64.so.1", "libz.so.1"];

fn has_library(system: System, name: &str) -> bool {
    let Some(loader) = system.loader() else { return false };
    let own = if system.libc() == Libc::Musl { OF_MUSL } else { OF_GLIBC };
    system == System::Debian || own.contains(&name) || loader.path.rsplit('/').next() == Some(name)
}

/// The last version of each family in the system's libstdc++ and libgcc_s.
pub fn last_versions(system: System) -> &'static [&'static str] {
    match system {
        System::Glibc236 => &["GLIBCXX_3.4.30", "CXXABI_1.3.13", "GCC_12.0.0"],
        System::OldWorld => &["GLIBCXX_3.4.25", "CXXABI_1.3.11", "GCC_7.0.0"],
        _ => &[],
    }
}

fn family_and_number(version: &str) -> Option<(&str, Vec<u32>)> {
    let (family, number) = version.rsplit_once('_')?;
    Some((family, number.split('.').map(|part| part.parse().ok()).collect::<Option<_>>()?))
}

/// The latest of `needs` that is of the same family as the version `last`, if it is later.
pub fn newer_than<'a>(last: &str, needs: impl Iterator<Item = &'a VersionNeed>) -> Option<&'a VersionNeed> {
    let (family, limit) = family_and_number(last)?;
    let newer = needs.filter_map(|need| {
        let (own, number) = family_and_number(&need.version)?;
        (own == family && number > limit).then_some((number, need))
    });
    newer.max_by_key(|(number, _)| number.clone()).map(|(_, need)| need)
}

pub fn check(files: &mut [Examined], options: &Options) {
    let Some(system) = options.system else { return };
    let libraries = files.iter().map(|examined| &examined.file).filter(|file| file.kind == FileKind::Library);
    let names = libraries
        .flat_map(|file| file.soname.as_deref().into_iter().chain(file.path.rsplit(['/', '!']).next()));
    let brought: BTreeSet<_> =
        names.map(str::to_owned).chain(options.provided_libraries.iter().cloned()).collect();
    for examined in files.iter_mut().filter(|examined| examined.file.is_loongarch64()) {
        if system == System::Static {
            check_static(&mut examined.file);
            continue;
        }
        let mut findings = Vec::from_iter(wrong_loader(&examined.file, system));
        if options.sysroot.is_none() {
            findings.extend(missing_libraries(&examined.file, system, &brought));
            findings.extend(newer_runtime(examined, system, &brought));
        }
        findings.into_iter().for_each(|finding| examined.file.fail(finding));
    }
}

fn rebuild(system: System) -> String {
    format!("build it with `--system {system}`")
}

fn wrong_loader(file: &FileReport, system: System) -> Option<Finding> {
    let (own, wanted) = (file.needs.interpreter.as_ref()?, system.loader()?.path);
    let message = format!("its interpreter is `{own}`, but the system {system} has `{wanted}`");
    (own != wanted).then(|| RULE.error(message).help(rebuild(system)))
}

fn missing_libraries(file: &FileReport, system: System, brought: &BTreeSet<String>) -> Option<Finding> {
    let missing =
        file.needs.libraries.iter().filter(|name| !has_library(system, name) && !brought.contains(*name));
    let missing = listed(missing.map(|name| format!("`{name}`")), 10);
    (!missing.is_empty()).then(|| {
        RULE.error(format!("needs {missing}, which the system {system} does not have"))
            .help("ship the library with it and audit both together, or link it statically")
    })
}

fn newer_runtime(examined: &Examined, system: System, brought: &BTreeSet<String>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for last in last_versions(system) {
        let needs = examined.dynamic.required_versions().filter(|need| {
            matches!(&*need.library, "libstdc++.so.6" | "libgcc_s.so.1") && !brought.contains(&need.library)
        });
        if let Some(need) = newer_than(last, needs) {
            let message = format!(
                "needs `{}` of `{}`, but the system {system} has only `{last}`",
                need.version, need.library
            );
            findings.push(RULE.error(message).help(rebuild(system)));
        }
    }
    findings
}

fn check_static(file: &mut FileReport) {
    let help = rebuild(System::Static);
    let needs =
        listed(file.needs.interpreter.iter().chain(&file.needs.libraries).map(|name| format!("`{name}`")), 5);
    if !needs.is_empty() {
        file.fail(
            RULE.error(format!("needs {needs}, but the system static has no loader and no library"))
                .help(help),
        );
    } else if let Some(world) = file.world {
        file.fail(
            RULE.error(format!("tied to the {world} world, but the system static is of both")).help(help),
        );
    } else if file.kind != FileKind::Object && !file.both_worlds {
        file.doubt(RULE.warning("nothing shows that it runs on the kernels of both worlds").help(help));
    }
}
