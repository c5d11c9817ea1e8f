use std::path::Path;

use loongsmith_elf::{Dynamic, FileKind};
use loongsmith_report::{Finding, Rule, Severity, listed};

use crate::{file_report::FileReport, options::Options, subject::Examined};

pub const RULE: Rule = Rule {
    id: "needed-library",
    summary: "A needed library or interpreter that the sysroot lacks, or a symbol version that the library lacks.",
    docs: "
**Fails.** The loader would refuse the file. A library is looked for along the file's rpath, among the inputs, in each
`--library-dir`, and then where the sysroot's own loader looks. For glibc that is `/etc/ld.so.cache` and the directories that
are built into the loader; for musl, those of `/etc/ld-musl-loongarch64.path`. A file for another architecture is passed over, and
one that is not ELF ends the search. Without `--sysroot`, a library that is not found is only listed as not checked.

A sysroot with no cache stands for a system on which `ldconfig` has yet to run. The directories of its `ld.so.conf` are searched,
with **a warning** for each library that only they lead to.

An input counts as a needed library if an rpath leads to it, if it was named by itself, or if it lies in a `lib` directory, from where an
installer would put it on the loader's path. For a file inside the sysroot only the loader's own search counts. Otherwise the file works
only if something has loaded that library first, or has set `LD_LIBRARY_PATH`, and it is **unproven**. A program inside the sysroot
then **fails**, and a wheel's member gets **a warning**. `--library-dir` stands for that variable.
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

/// `library` is among the inputs. `is_installed` says that `user` lies in the sysroot.
pub fn report_off_path(user: &mut Examined, name: &str, library: &str, is_installed: bool) {
    let fails = is_installed && user.file.kind == FileKind::Executable;
    let severity = if fails { Severity::Error } else { Severity::Warning };
    let finding = Finding::new(RULE.id, severity, format!("no rpath leads to the needed library `{name}`"))
        .note(format!("the library is {library}"))
        .help("unless it is loaded beforehand or is on `LD_LIBRARY_PATH`, add its directory to the rpath, relative to `$ORIGIN`");
    match (fails, user.in_wheel) {
        (true, _) => user.file.fail(finding),
        // Packages often load such a library themselves.
        (_, true) => user.file.remark(finding),
        _ => user.file.doubt(finding),
    }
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
