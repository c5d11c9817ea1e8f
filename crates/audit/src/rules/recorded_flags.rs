use std::{collections::BTreeSet, io::Read};

use loongsmith_archive::Error;
use loongsmith_elf::SectionContent;
use loongsmith_report::{Rule, Verdict, listed};
use loongsmith_target::{Feature, Features};
use memchr::{memchr, memmem, memrchr};

use crate::{file_report::FileReport, input::error::ReadError, rules::uses::Uses, subject::Subject};

pub const RULE: Rule = Rule {
    id: "recorded-flags",
    summary: "Compiler flags that let the code rely on div32, ld-seq-sa or unaligned access, which the target lacks.",
    docs: "
**Fails** for div32 and ld-seq-sa, which `-march=la664` and `-march=la64v1.1` switch on. On an older CPU such code does not
stop: it divides wrongly, or sees loads out of order. **No instruction shows either feature.** Only the flags that `-g` or
`-frecord-gcc-switches` record reveal them (Clang: `-frecord-command-line`), and stripping removes those of `-g`. Every report
says in how many files there were any.

**Unproven** when only some of a file's units have the flags and it also chooses code at run time, since those units may be
the chosen ones; and for `-march=native`, which does not say what it meant.

**A warning** for code without `-mstrict-align` on a CPU that has no unaligned access: the kernel emulates it, slowly, if
it was built to.
",
};

const SILENT: [Feature; 2] = [Feature::Div32, Feature::LdSeqSa];

/// What the command lines that a file records come to.
pub struct Flags {
    units: BTreeSet<Unit>,
    dispatches: bool,
}

/// What one command line lets the compiler assume, with the flag that does it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Unit {
    assumes: Vec<(Feature, String)>,
    aligns: bool,
}

impl Unit {
    fn parse(line: &str) -> Self {
        let argv: Vec<_> = line.split(' ').collect();
        let features = Features::of_flags(&argv);
        let cause = |feature: Feature| {
            let flag = feature.deciding_flag(&argv)?;
            (features.has(feature) || flag == "-march=native").then(|| (feature, flag.to_owned()))
        };
        Self { assumes: SILENT.into_iter().filter_map(cause).collect(), aligns: !features.has(Feature::Ual) }
    }

    fn cause(&self, feature: Feature) -> Option<&str> {
        self.assumes.iter().find(|(assumed, _)| *assumed == feature).map(|(_, flag)| &**flag)
    }
}

impl Flags {
    pub fn read(subject: &Subject, uses: &Uses) -> Result<Self, ReadError> {
        let mut units = BTreeSet::new();
        let machine_flag = memmem::Finder::new(" -m");
        for section in [".GCC.command.line", ".debug_str", ".zdebug_str"] {
            read_strings(subject, section, |mut strings| {
                while let Some(at) = machine_flag.find(strings) {
                    let start = memrchr(0, &strings[..at]).map_or(0, |nul| nul + 1);
                    let end = memchr(0, &strings[at..]).map_or(strings.len(), |length| at + length);
                    let line = String::from_utf8_lossy(&strings[start..end]);
                    if section == ".GCC.command.line" || is_producer(&line) {
                        units.insert(Unit::parse(&line));
                    }
                    strings = &strings[end..];
                }
            })?;
        }
        Ok(Self { units, dispatches: uses.suggest_dispatch() })
    }

    pub fn are_recorded(&self) -> bool {
        !self.units.is_empty()
    }

    fn causes(&self, feature: Feature) -> impl Iterator<Item = &str> {
        self.units.iter().filter_map(move |unit| unit.cause(feature))
    }

    /// The verdict for a CPU with these features.
    pub fn verdict_with(&self, features: Features) -> Verdict {
        let without = |feature: Feature| match self.causes(feature).count() {
            0 => Verdict::Fits,
            some if some < self.units.len() && self.dispatches => Verdict::Unproven,
            _ if self.causes(feature).all(|flag| flag == "-march=native") => Verdict::Unproven,
            _ => Verdict::Fails,
        };
        SILENT
            .into_iter()
            .filter(|&feature| !features.has(feature))
            .map(without)
            .fold(Verdict::Fits, Ord::max)
    }
}

/// Hands `each` a section of strings, in pieces that end between two strings. A compressed section is never held whole.
fn read_strings(subject: &Subject, section: &str, mut each: impl FnMut(&[u8])) -> Result<(), ReadError> {
    const PIECE: u64 = 1 << 20;
    let max_size = subject.options.limits.member_bytes;
    match subject.elf.section_content(section)? {
        None => {}
        Some((_, SectionContent::Plain(strings))) => each(strings),
        Some((_, SectionContent::Compressed { size, .. })) if size > max_size => {
            return Err(Error::TooLarge(max_size).into());
        }
        Some((_, SectionContent::Compressed { reader, size })) => {
            let (mut plain, mut piece) = (reader.take(size), Vec::new());
            while plain.by_ref().take(PIECE).read_to_end(&mut piece).map_err(Error::from)? > 0 {
                let whole_strings = memrchr(0, &piece).map_or(piece.len(), |last| last + 1);
                each(&piece[..whole_strings]);
                piece.drain(..whole_strings);
            }
        }
    }
    Ok(())
}

/// Tells `DW_AT_producer` from other debug strings, such as a macro that quotes some flags.
fn is_producer(line: &str) -> bool {
    let before_flags = line.split(" -").next().unwrap_or_default();
    line.starts_with("GNU ") || (before_flags.contains("clang version ") && !before_flags.contains('"'))
}

pub fn check(subject: &Subject, flags: &Flags, file: &mut FileReport) {
    let target = &subject.options.target;
    let assumed: Features =
        SILENT.into_iter().filter(|&feature| flags.causes(feature).next().is_some()).collect();
    let lacking = assumed.without(target.features);
    if !lacking.is_empty() {
        let causes: BTreeSet<_> = lacking.iter().flat_map(|feature| flags.causes(feature)).collect();
        let causes = listed(causes.iter().map(|flag| format!("`{flag}`")), 4);
        let message = format!("compiled with {causes}, so it may rely on {lacking}");
        let uncertain = if subject.options.strict { Features::NONE } else { target.uncertain };
        let (verdict, finding) = match flags.verdict_with(target.features.with(uncertain)) {
            Verdict::Fails => (Verdict::Fails, RULE.error(message)),
            _ if subject.options.strict => (Verdict::Fails, RULE.error(message)),
            Verdict::Fits => {
                (Verdict::Unproven, RULE.warning(message).note(format!("a {} may lack this", target.name)))
            }
            Verdict::Unproven => {
                let doubt = "the flags do not show whether code that runs on the target relies on it";
                (Verdict::Unproven, RULE.warning(message).note(doubt))
            }
        };
        let finding = finding
            .note("a CPU without it gives wrong results and no signal; only recorded flags reveal this");
        let off: Vec<_> = lacking.iter().map(|feature| format!("-mno-{feature}")).collect();
        file.add(
            verdict,
            finding.help(format!("rebuild with the profile's flags, or add `{}`", off.join(" "))),
        );
    }
    if !target.features.has(Feature::Ual) && flags.units.iter().any(|unit| !unit.aligns) {
        let finding = RULE.warning(format!(
            "compiled without `-mstrict-align`, and {} has no unaligned access",
            target.name
        ));
        file.remark(
            finding
                .note("each such access traps to the kernel, which is slow at best")
                .help("rebuild with `-mstrict-align`"),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn flags_above_the_cpu_fail_unless_they_may_belong_to_dispatched_code() {
        let verdict = |lines: &[&str], dispatches| {
            Flags { units: lines.iter().map(|line| Unit::parse(line)).collect(), dispatches }
                .verdict_with(Features::NONE)
        };
        assert_eq!(verdict(&["-march=la664 -mno-div32 -mno-ld-seq-sa"], false), Verdict::Fits);
        assert_eq!(verdict(&["-march=la664", "-march=la464"], false), Verdict::Fails);
        assert_eq!(verdict(&["-march=la664", "-march=la464"], true), Verdict::Unproven);
        assert_eq!(verdict(&["-march=native"], false), Verdict::Unproven);
    }
}
