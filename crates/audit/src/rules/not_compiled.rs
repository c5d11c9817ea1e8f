use loongsmith_elf::FileKind;
use loongsmith_report::{Finding, Rule, Verdict};

use crate::{
    file_report::{FileReport, Models},
    subject::Subject,
};

pub const RULE: Rule = Rule {
    id: "not-compiled",
    summary: "An object that holds a compiler's intermediate code and no machine code.",
    docs: "
**Unproven.** With `-flto` the instructions are chosen at link time, so a count of none says nothing. Audit the linked
file, or compile with `-ffat-lto-objects`.
",
};

fn finding(what: &str) -> Finding {
    RULE.warning(format!("this object holds {what}, not machine code"))
        .help("audit the linked file, or compile with `-ffat-lto-objects` or without `-flto`")
}

/// Returns the best verdict that any CPU can have.
pub fn check(subject: &Subject, file: &mut FileReport) -> Verdict {
    let elf = subject.elf;
    if elf.kind == FileKind::Object
        && elf.has_section_starting(".gnu.lto_")
        && elf.has_symbol("__gnu_lto_slim")
    {
        file.doubt(finding("GCC's intermediate code"));
        return Verdict::Unproven;
    }
    Verdict::Fits
}

pub fn report_bitcode(file: &mut FileReport) {
    file.models = Models::unknown();
    file.doubt(finding("LLVM bitcode"));
}
