use loongsmith_report::Rule;

use crate::file_report::FileReport;

pub const RULE: Rule = Rule {
    id: "foreign-architecture",
    summary: "Machine code that is not for 64-bit LoongArch.",
    docs: "
**Fails.** In a cross build this is a tool or library that the build machine's compiler made, or a prebuilt file that came
with the sources. Older Loongson chips (up to the 3A4000) are MIPS, and their files are foreign too.

Some packages carry foreign code on purpose: a jar with libraries for every platform, GPU kernels, firmware. Leave those
out with `--exclude`.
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
