use loongsmith_report::Rule;
use object::elf;

use crate::{file_report::FileReport, input::error::ReadError, subject::Subject};

pub const RULE: Rule = Rule {
    id: "float-abi",
    summary: "Code for a calling convention other than `lp64d`.",
    docs: "
**Fails.** Every profile and distribution passes floating-point values in 64-bit registers. The linker and the loader refuse to
mix `lp64s` or `lp64f` with that. Kernel modules, which are `lp64s` by design, and objects with no code are exempt.
",
};

pub fn check(Subject { elf: file, .. }: &Subject, report: &mut FileReport) -> Result<(), ReadError> {
    let loader = file.interpreter.as_deref().unwrap_or_default();
    let other_loader =
        ["-lp64s.so.1", "-lp64f.so.1", "-sf.so.1", "-sp.so.1"].iter().any(|end| loader.ends_with(end));
    let message = match file.flags & elf::EF_LARCH_ABI_MODIFIER_MASK {
        elf::EF_LARCH_ABI_DOUBLE_FLOAT if other_loader => {
            format!("its interpreter `{loader}` is not that of `lp64d`")
        }
        elf::EF_LARCH_ABI_DOUBLE_FLOAT => return Ok(()),
        _ if !file.has_code() || file.has_section(".gnu.linkonce.this_module") => return Ok(()),
        elf::EF_LARCH_ABI_SOFT_FLOAT => "built for the soft-float ABI `lp64s`, not `lp64d`".to_owned(),
        elf::EF_LARCH_ABI_SINGLE_FLOAT => "built for the single-float ABI `lp64f`, not `lp64d`".to_owned(),
        _ => format!("its flags, {:#04x}, name no known float ABI", file.flags),
    };
    report.fail(RULE.error(message).help("rebuild with `-mabi=lp64d`"));
    Ok(())
}
