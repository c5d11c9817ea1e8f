use std::collections::HashSet;

use loongsmith_elf::{FileKind, VersionNeed};
use loongsmith_reach::demangle;
use loongsmith_report::{Rule, listed};

use crate::{
    gap::Gap,
    subject::{Examined, scope},
    symbols::{Imported, Wanted},
};

pub const RULE: Rule = Rule {
    id: "undefined-symbol",
    summary: "An imported function or variable that none of the libraries which are loaded with it defines.",
    docs: "
**Fails.** The loader refuses the file, or stops it at the first call, with `undefined symbol`. Each import that is not weak is
looked up with its version, in the program and in all the libraries that it loads. So are the imports of those libraries.

A library may leave symbols to the program that loads it, as a Python extension does. It fails by itself only for an import with
a version, and the others are listed as not checked unless some input defines them. So is whatever a library that was not found
might supply.
",
};

fn version<'a>(user: &'a Examined, import: &Imported) -> Option<&'a VersionNeed> {
    import.version.map(|index| &user.dynamic.version_needs[index])
}

fn wanted(user: &Examined, import: &Imported) -> Wanted {
    Wanted::new(&import.name, version(user, import).map(|need| &*need.version))
}

/// The files that are loaded together, and the needed libraries among them that were not found.
struct Scope<'a> {
    files: Vec<&'a Examined>,
    missing: HashSet<&'a str>,
    /// A linker records the version of whatever it takes from a library that has versions, so only others count.
    may_have_unversioned: bool,
}

impl<'a> Scope<'a> {
    fn of(all: &'a [Examined], members: &[usize]) -> Self {
        let files: Vec<_> = members.iter().map(|&index| &all[index]).collect();
        let links = files.iter().flat_map(|file| &file.links);
        let missing: HashSet<_> =
            links.filter(|link| link.provider.is_none()).map(|link| &*link.name).collect();
        let is_versioned = |name: &&str| {
            let mut needs = files.iter().flat_map(|file| &file.dynamic.version_needs);
            name.contains('/') || needs.any(|need| need.library == *name)
        };
        Self { may_have_unversioned: !missing.iter().all(is_versioned), missing, files }
    }

    fn defines(&self, wanted: &Wanted) -> bool {
        self.files.iter().any(|file| file.symbols.defines(wanted))
    }

    /// Whether every library that could supply the import was searched.
    fn is_complete_for(&self, user: &Examined, import: &Imported) -> bool {
        match version(user, import) {
            // glibc moves symbols between its libraries.
            Some(need) if need.version.starts_with("GLIBC_") => {
                self.missing.iter().all(|name| name.contains('/'))
            }
            Some(need) => !self.missing.contains(&*need.library),
            None => !self.may_have_unversioned,
        }
    }
}

pub fn check(files: &mut [Examined]) -> Option<Gap> {
    let scopes: Vec<_> = (0..files.len()).map(|index| scope(files, index)).collect();
    let unresolved = |(user, members): (&'_ Examined, &Vec<usize>)| -> Vec<usize> {
        let scope = Scope::of(files, members);
        let is_open =
            |import: &Imported| scope.is_complete_for(user, import) && !scope.defines(&wanted(user, import));
        (0..user.symbols.imports.len()).filter(|&index| is_open(&user.symbols.imports[index])).collect()
    };
    let unresolved: Vec<_> = files.iter().zip(&scopes).map(unresolved).collect();

    let (mut findings, mut left_to_program) = (Vec::new(), Vec::new());
    for (index, examined) in files.iter().enumerate() {
        let (scope, is_program) =
            (Scope::of(files, &scopes[index]), examined.file.kind == FileKind::Executable);
        for &member in if is_program { &scopes[index][..] } else { std::slice::from_ref(&index) } {
            let user = &files[member];
            let imports = unresolved[member].iter().map(|&import| &user.symbols.imports[import]);
            let imports =
                imports.filter(|it| scope.is_complete_for(user, it) && !scope.defines(&wanted(user, it)));
            let (lacking, left): (Vec<_>, Vec<_>) =
                imports.partition(|it| is_program || it.version.is_some());
            let is_supplied = |import: &&Imported| {
                let wanted = wanted(user, import);
                files.iter().any(|file| file.symbols.defines(&wanted))
            };
            if !user.place.is_dependency && !user.links.is_empty() && !left.iter().all(is_supplied) {
                left_to_program.push(user.file.path.clone());
            }
            let shown = |import: &&Imported| {
                let version =
                    version(user, import).map(|need| format!("@{}", need.version)).unwrap_or_default();
                format!("`{}{version}`", demangle(import.name.as_bytes()))
            };
            if !lacking.is_empty() {
                let names = listed(lacking.iter().map(shown), 5);
                let finding = RULE.error(format!("needs {names}, which none of its libraries defines"));
                let through = (member != index).then(|| format!("the import is that of {}", user.file.path));
                let help = "build it against the target's own copies of its libraries, or ship newer ones";
                findings.push((index, finding.notes(through).help(help)));
            }
        }
    }
    findings.into_iter().for_each(|(index, finding)| files[index].file.fail(finding));
    (!left_to_program.is_empty()).then_some(Gap::LeftToProgram(left_to_program))
}
