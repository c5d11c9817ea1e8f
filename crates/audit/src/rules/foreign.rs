use loongsmith_report::Rule;

use crate::file_report::FileReport;

pub const RULE: Rule = Rule {
    id: "foreign-architecture",
    summary: "Machine code that is not for 64-bit LoongArch.",
    docs: "
**Fails.** In a cross build this is a tool or library that the build machine's compiler made, or a prebuilt file that came
with the sources. Older Loongson chips (up to the 3A4000) are MIPS, and their files are foreign too.

Jars and npm packages often carry a build for each platform, under paths that name it. If such an input has a LoongArch build too,
only that is judged, and the others are listed as not checked. A file for x86-64 Linux still fails unless a LoongArch file has its name.
Leave out other foreign code, such as firmware, with `--exclude`.
",
};

const HELP: &str =
    "build it with the LoongArch compiler; if it is foreign on purpose, leave it out with `--exclude`";

pub fn report(file: &mut FileReport, architecture: &str) {
    file.fail(RULE.error(format!("built for {architecture}, not loongarch64")).help(HELP));
}

pub fn report_format(file: &mut FileReport, format: &str) {
    file.fail(RULE.error(format!("a {format} file, not an ELF file for loongarch64")).help(HELP));
}

/// The file is in a package for many platforms.
pub fn note_no_counterpart(file: &mut FileReport) {
    for finding in file.findings.iter_mut().filter(|finding| finding.is(&RULE)) {
        finding
            .notes
            .push("its path names its platform, and this input has no build of it for LoongArch".to_owned());
    }
}
