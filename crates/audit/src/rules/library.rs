use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use loongsmith_elf::{Dynamic, origin_relative};
use loongsmith_report::{Finding, Rule, listed};

use crate::{file_report::FileReport, options::Options, rules::rpath::without_dots, subject::Examined};

pub const RULE: Rule = Rule {
    id: "needed-library",
    summary: "A needed library or interpreter that the sysroot lacks, or a symbol version that the library lacks.",
    docs: "
**Fails.** The loader would refuse the file. A library is looked for along the file's rpath, among the inputs, in each
`--library-dir`, and then where the sysroot's own loader looks. For glibc that is `/etc/ld.so.cache` and the directories that
are built into the loader; for musl, those of `/etc/ld-musl-loongarch64.path`. A file for another architecture is passed over, and
one that is not ELF ends the search. Without `--sysroot`, a library that is not found is only listed as not checked. Single
symbols are not looked up.

A sysroot with no cache stands for a system on which `ldconfig` has yet to run. The directories of its `ld.so.conf` are searched,
with **a warning** for each library that only they lead to.

**A warning** when a wheel's member needs a library that a wheel holds, and its rpath does not lead there. The import
then works only if something else has loaded that library first.
",
};

pub fn report_missing(file: &mut FileReport, name: &str, options: &Options) {
    let what = if file.needs.interpreter.as_deref() == Some(name) {
        "its interpreter"
    } else {
        "the needed library"
    };
    let root = options.sysroot.as_deref().unwrap_or("".as_ref()).display();
    let finding =
        RULE.error(format!("{what} `{name}` is not in the sysroot")).note(format!("the sysroot is {root}"));
    file.fail(
        finding.help("install it there, add it to the inputs, or name its directory with `--library-dir`"),
    );
}

pub fn not_elf(name: &str, path: &Path) -> Finding {
    RULE.error(format!("the first `{name}` that the loader finds is not an ELF file"))
        .note(format!("it is {}", path.display()))
        .help("replace that file with the library, or remove it")
}

pub fn not_cached(name: &str) -> Finding {
    RULE.warning(format!("the loader finds `{name}` only after `ldconfig` has run"))
        .note("`ld.so.conf` names its directory, but the sysroot has no `/etc/ld.so.cache`")
        .help("run `ldconfig` on the target")
}

/// `in_wheels` has the displayed path of each ELF file in a wheel.
pub fn out_of_reach(
    user: &Examined,
    name: &str,
    library: &Examined,
    in_wheels: &HashSet<PathBuf>,
) -> Option<Finding> {
    if !(user.in_wheel && library.in_wheel) {
        return None;
    }
    let (wheel, member) = user.file.path.rsplit_once('!')?;
    let origin = Path::new(member).parent()?;
    let leads_there = |entry: &String| {
        origin_relative(entry).is_some_and(|rest| {
            let wanted = without_dots(&origin.join(rest).join(name));
            let wanted = wanted.strip_prefix(".").unwrap_or(&wanted).display();
            // Wheels are installed side by side, so the library may be another one's.
            library.file.path.ends_with(&format!("!{wanted}"))
                || in_wheels.contains(Path::new(&format!("{wheel}!{wanted}")))
        })
    };
    (!user.dynamic.search_path.iter().any(leads_there)).then(|| {
        RULE.warning(format!("no rpath leads to the needed library `{name}`"))
            .note(format!("the library is {}", library.file.path))
            .help("unless it is loaded beforehand, add its directory to the rpath, relative to `$ORIGIN`")
    })
}

pub fn missing_versions(user: &Dynamic, name: &str, library: &Examined) -> Option<Finding> {
    let defined = &library.dynamic.versions_defined;
    let needed = user.required_versions().filter(|need| need.library == name).map(|need| &need.version);
    let missing =
        listed(needed.filter(|version| !defined.contains(version)).map(|version| format!("`{version}`")), 5);
    // The loader takes a library that has no versions at all.
    (!missing.is_empty() && !defined.is_empty()).then(|| {
        RULE.error(format!("needs version {missing} of `{name}`, which that library lacks"))
            .note(format!("the library is {}", library.file.path))
            .help("build against the target's own copy of the library, or ship a newer one")
    })
}
