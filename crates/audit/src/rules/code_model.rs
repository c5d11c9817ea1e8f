use loongsmith_archive::Error;
use loongsmith_elf::FileKind;
use loongsmith_report::{Finding, Rule, counted, listed};
use object::{LittleEndian as Le, SymbolIndex, elf, read::elf::SectionHeader};

use crate::{
    file_report::FileReport,
    input::error::ReadError,
    options::Options,
    subject::{Examined, ShortCalls, Subject},
};

pub const RULE: Rule = Rule {
    id: "code-model",
    summary: "Objects of the normal code model, whose calls reach only 128 MiB, in an archive meant for a medium link.",
    docs: "
One such member is enough to end the link of a large program with `relocation truncated to fit: R_LARCH_B26`. The rule counts
`R_LARCH_B26` relocations to anything but a local label, since good medium-model code still branches to those. A linked file no longer
shows its model.

**Fails** with `--medium-link`, for each member and each loose object. Without it, **a warning** for each archive.
",
};

const HELP: &str = "rebuild with `-mcmodel=medium`";

pub fn check(subject: &Subject, file: &mut FileReport) -> Result<ShortCalls, ReadError> {
    if subject.elf.kind != FileKind::Object
        || !(subject.options.medium_link || subject.place.archive.is_some())
    {
        return Ok(ShortCalls::default());
    }
    let calls = short_calls(subject)?;
    if subject.options.medium_link && calls.count > 0 {
        let note = format!(
            "{} by `R_LARCH_B26`, the first to `{}`",
            counted(calls.count, "call"),
            calls.first_target
        );
        file.fail(
            RULE.error("built for the normal code model, but meant for a medium link").note(note).help(HELP),
        );
    }
    Ok(calls)
}

fn short_calls(Subject { elf: file, .. }: &Subject) -> Result<ShortCalls, ReadError> {
    let (symbols, _) = file.symbols()?;
    let mut calls = ShortCalls::default();
    let mut unread = file.bytes.len();
    for section in file.sections.iter() {
        let Some((relocations, _)) = section.rela(Le, file.bytes)? else { continue };
        unread = unread
            .checked_sub(size_of_val(relocations))
            .ok_or_else(|| Error::damaged("its relocations overlap"))?;
        for relocation in relocations {
            // The second is how the old relocation format spells a call.
            if !matches!(relocation.r_type(Le, false), elf::R_LARCH_B26 | elf::R_LARCH_SOP_PUSH_PLT_PCREL) {
                continue;
            }
            let index = relocation.r_sym(Le, false) as usize;
            let Some(target) = (index > 0).then(|| symbols.symbol(SymbolIndex(index))).transpose()? else {
                continue;
            };
            let name = || symbols.symbol_name(Le, target);
            if target.st_bind() == elf::STB_LOCAL
                && (target.st_type() != elf::STT_FUNC || name()?.starts_with(b".L"))
            {
                continue;
            }
            if calls.count == 0 {
                calls.first_target = String::from_utf8_lossy(name()?).into_owned();
            }
            calls.count += 1;
        }
    }
    Ok(calls)
}

/// One warning for each archive, when nobody has said what it is meant for.
pub fn summarise(files: &[Examined], options: &Options) -> Vec<Finding> {
    let members: Vec<_> =
        files.iter().filter(|examined| examined.short_calls.count > 0 && !options.medium_link).collect();
    let summary = |members: &[&Examined]| {
        let calls = members.iter().map(|member| member.short_calls.count).sum();
        let names = listed(members.iter().map(|member| member.place.name()), 3);
        let (calls, count) = (counted(calls, "call"), counted(members.len() as u64, "member"));
        RULE.warning("the archive has members of the normal code model")
            .at(members[0].place.archive.as_deref().unwrap_or_default())
            .note(format!("{calls} by `R_LARCH_B26` in {count}: {names}"))
            .help(format!("if it is for a program with more than 128 MiB of code, {HELP}"))
    };
    members.chunk_by(|a, b| a.place.archive == b.place.archive).map(summary).collect()
}
