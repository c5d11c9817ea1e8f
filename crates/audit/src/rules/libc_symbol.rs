use std::collections::BTreeSet;

use loongsmith_elf::Import;
use loongsmith_report::{Rule, listed};
use loongsmith_target::{GlibcVersion, LibcSymbol, System, old_world_has};

use crate::{
    input::error::ReadError,
    options::Options,
    subject::{Examined, Subject},
};

pub const RULE: Rule = Rule {
    id: "libc-symbol",
    summary: "A function or variable that the C library of `--system` does not have.",
    docs: "
**Fails** when the file imports one of glibc's symbols that the system lacks and no other input defines. The finding names the glibc
that brought it, and the systems that have it. A shared library links with such a symbol undefined, and fails only when it is loaded.

For `old-world`, each import from glibc must also be in the table of glibc 2.28's symbols, with its library and version. One that is
not is **unproven**, since the table is derived from the RISC-V and MIPS ports, and not from a real system.
",
};

pub fn read(subject: &Subject, examined: &mut Examined) -> Result<(), ReadError> {
    let Some(system) = subject.options.system else { return Ok(()) };
    let is_lacking = |symbol: &LibcSymbol| !symbol.is_in(system, subject.options.glibc);
    for Import { name, version } in subject.elf.imports()? {
        let of_glibc = version.filter(|need| {
            need.version.starts_with("GLIBC_") && need.version.parse::<GlibcVersion>().is_ok()
        });
        if let Some(symbol) = LibcSymbol::named(name).filter(is_lacking)
            && version.is_none() == of_glibc.is_none()
        {
            examined.imports.lacking.push((symbol, version.is_some()));
        } else if let Some(need) = of_glibc.filter(|_| system == System::OldWorld)
            && old_world_has(&need.library, name, &need.version) == Some(false)
        {
            examined.imports.unlisted.push(format!("`{name}@{}` of `{}`", need.version, need.library));
        }
    }
    let defined = LibcSymbol::all().filter(is_lacking).filter(|symbol| subject.elf.exports(symbol.name));
    examined.file.defines = defined.map(|symbol| symbol.name.to_owned()).collect();
    Ok(())
}

pub fn check(files: &mut [Examined], options: &Options) {
    let Some(system) = options.system else { return };
    let own = files.iter().flat_map(|examined| examined.file.defines.clone());
    let defined: BTreeSet<_> = own.chain(options.provided_symbols.iter().cloned()).collect();
    for Examined { file, imports, place, .. } in files {
        if place.is_dependency {
            continue;
        }
        let lacking =
            imports.lacking.iter().filter(|(symbol, is_tied)| *is_tied || !defined.contains(symbol.name));
        let lacking: Vec<_> = lacking.map(|(symbol, _)| symbol).collect();
        if !lacking.is_empty() {
            let names = listed(lacking.iter().map(|symbol| format!("`{}`", symbol.name)), 5);
            let finding = RULE.error(format!("imports {names}, which the system {system} does not have"));
            let notes = lacking.iter().take(5).map(ToString::to_string);
            file.fail(
                finding.notes(notes).help("choose a system that has it, or give the source a replacement"),
            );
        }
        if !imports.unlisted.is_empty() {
            let finding = RULE.warning("imports symbols that are not in the table of the old world's glibc");
            file.doubt(finding.note(listed(&imports.unlisted, 5)).help("build it with `--system old-world`"));
        }
    }
}
