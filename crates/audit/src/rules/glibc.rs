use loongsmith_report::Rule;
use loongsmith_target::GlibcVersion;

use crate::{file_report::FileReport, input::error::ReadError, subject::Subject, wheel::TagLibc};

pub const RULE: Rule = Rule {
    id: "glibc-version",
    summary: "A glibc symbol version newer than `--glibc`, or than the wheel's tag promises.",
    docs: "
**Fails.** The loader refuses the file with ``version `GLIBC_2.38' not found``. Build against the oldest glibc that you mean to
support, or raise the tag. A wheel with several tags is held to the oldest.

Versions 2.29 to 2.35 fail too, unless `--glibc` names one of them: only systems from before LoongArch was in upstream glibc
have those.
",
};

pub fn check(subject: &Subject, file: &mut FileReport) -> Result<(), ReadError> {
    let versions = || subject.elf.dynamic.glibc_versions();
    let Some((floor, name)) = versions().max() else { return Ok(()) };
    file.needs.glibc = Some(floor);
    let too_new = |limit: GlibcVersion, whose: &str| {
        let finding = RULE.error(format!("needs glibc {floor}, but {whose} {limit}"));
        finding.note(format!("it imports symbols of version `{name}`"))
    };
    if let Some(limit) = subject.options.glibc.filter(|&limit| floor > limit) {
        file.fail(too_new(limit, "the target has").help(format!("build it against glibc {limit}")));
    }
    let libc_tags = subject.place.wheel.iter().flat_map(|wheel| wheel.libc_tags());
    let oldest = libc_tags
        .filter_map(|(tag, libc)| if let TagLibc::Glibc(limit) = libc { Some((limit, tag)) } else { None })
        .min();
    // The old world's glibc has no version before its first, whatever a tag says.
    if let Some((limit, tag)) =
        oldest.filter(|&(limit, _)| floor > limit.max(GlibcVersion { major: 2, minor: 27 }))
    {
        let GlibcVersion { major, minor } = floor;
        let help = format!(
            "build it against glibc {limit}, or tag the wheel `manylinux_{major}_{minor}_loongarch64`"
        );
        file.fail(too_new(limit, &format!("the wheel's tag `{tag}` promises")).help(help));
    }
    let between =
        |version: GlibcVersion| GlibcVersion::LAST_OLD < version && version < GlibcVersion::FIRST_NEW;
    if let Some((_, name)) = versions().find(|&(version, _)| between(version))
        && !subject.options.glibc.is_some_and(between)
    {
        let finding = RULE.error(format!("needs symbol version `{name}`, which neither world's glibc has"));
        let finding = finding.note("it was built on a system from before LoongArch was in upstream glibc");
        file.fail(finding.help("rebuild it; if the target is such a system, say so with `--glibc`"));
    }
    Ok(())
}
