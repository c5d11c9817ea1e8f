use loongsmith_report::{Finding, Rule, listed};

use crate::{FileReport, Options, elf::Dynamic, examine::Examined};

pub const RULE: Rule = Rule {
    id: "needed-library",
    summary: "A needed library or interpreter that the sysroot lacks, or a symbol version that the library lacks.",
    docs: "
**Fails.** The loader would refuse the file. A library is looked for along the file's rpath, among the inputs, in each
`--library-dir`, and then in the sysroot: the folders of its `ld.so.conf` and the usual ones. Without `--sysroot`, a library
that is not found is only listed as not checked. Single symbols are not looked up.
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
        finding.help("install it there, add it to the inputs, or name its folder with `--library-dir`"),
    );
}

pub fn missing_versions(user: &Dynamic, name: &str, library: &Examined) -> Option<Finding> {
    let defined = &library.dynamic.versions_defined;
    let needed = user.version_needs.iter().filter(|need| need.library == name).map(|need| &need.version);
    let missing =
        listed(needed.filter(|version| !defined.contains(version)).map(|version| format!("`{version}`")), 5);
    // The loader takes a library that has no versions at all.
    (!missing.is_empty() && !defined.is_empty()).then(|| {
        RULE.error(format!("needs version {missing} of `{name}`, which that library lacks"))
            .note(format!("the library is {}", library.file.path))
            .help("build against the target's own copy of the library, or ship a newer one")
    })
}
