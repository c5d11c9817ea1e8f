use loongsmith_report::{Rule, Verdict, counted};

use crate::{file_report::FileReport, input::expected::may_hold_code, subject::Subject};

pub const RULE: Rule = Rule {
    id: "packed-code",
    summary: "A program that carries more files inside it, which were not examined.",
    docs: "
**Unproven** for an AppImage, a PyInstaller bundle, a program packed by UPX, and any ELF file with an archive or another ELF file
after its end. Only the starter was audited: unpack the rest, and audit that.

**A warning** for 4 KiB or more of anything else after the end, or after the text of a script. Code that a program holds as plain data, or makes as it runs, is never seen.
",
};

/// A kernel module's signature is shorter.
const MIN_REPORTED_BYTES: usize = 4096;

pub fn report_script(file: &mut FileReport, binary_bytes: usize) {
    report_tail(file, binary_bytes, "the script's text");
}

fn report_tail(file: &mut FileReport, bytes: usize, after: &str) {
    if bytes >= MIN_REPORTED_BYTES {
        let finding =
            RULE.warning(format!("{} after {after} were not examined", counted(bytes as u64, "byte")));
        file.remark(finding.help("if they hold code, unpack it and audit that too"));
    }
}

/// Returns the best verdict that any CPU can have.
pub fn check(Subject { elf, .. }: &Subject, file: &mut FileReport) -> Verdict {
    let appended = elf.appended();
    let start = &elf.bytes[..elf.bytes.len().min(1024)];
    let what = if start.get(8..10) == Some(b"AI") {
        "an AppImage"
    } else if elf.has_section("pydata") {
        "a PyInstaller bundle"
    } else if elf.sections.is_empty() && memchr::memmem::find(start, b"UPX!").is_some() {
        "packed by UPX"
    } else if may_hold_code(&appended[appended.iter().take_while(|&&padding| padding == 0).count()..]) {
        "followed by an archive or another program"
    } else {
        if appended.iter().any(|&byte| byte != 0) {
            report_tail(file, appended.len(), "the end of the ELF file");
        }
        return Verdict::Fits;
    };
    let finding = RULE.warning(format!("this file is {what}, and what it carries was not examined"));
    file.doubt(finding.help("unpack it and audit the directory"));
    Verdict::Unproven
}
