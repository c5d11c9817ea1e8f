//! Relocations that do not fit, and relocations that the linker does not know.

use loongsmith_report::{Finding, Severity};

use crate::explain::line::{Line, Sign, named, word_before};

pub const SIGNS: &[Sign] = &[
    Sign { words: &["R_LARCH_B26"], recognise: overflow },
    Sign { words: &["unknown relocation (", "unsupported relocation type 0x"], recognise: unknown },
];

/// The relocations that came after the first linkers for the new world, without `R_LARCH_`.
const FIRST_LATE: usize = 99;
const LATE: &str = "32_PCREL RELAX DELETE ALIGN PCREL20_S2 CFA ADD6 SUB6 ADD_ULEB128 SUB_ULEB128 64_PCREL CALL36 \
    TLS_DESC_PC_HI20 TLS_DESC_PC_LO12 TLS_DESC64_PC_LO20 TLS_DESC64_PC_HI12 TLS_DESC_HI20 TLS_DESC_LO12 TLS_DESC64_LO20 \
    TLS_DESC64_HI12 TLS_DESC_LD TLS_DESC_CALL TLS_LE_HI20_R TLS_LE_ADD_R TLS_LE_LO12_R TLS_LD_PCREL20_S2 TLS_GD_PCREL20_S2 \
    TLS_DESC_PCREL20_S2";

/// GNU ld's dump of earlier relocations names innocent files, and has none of these phrases.
fn overflow(line: &Line) -> Option<Finding> {
    let object = if line.has("relocation truncated to fit") {
        // Without a function's name before it, the line begins with the object.
        word_before(line.before, ": in function '")
            .or_else(|| line.word_before(":(").filter(|name| name.ends_with(')') || name.ends_with(".o")))?
    } else if line.has("R_LARCH_B26 out of range") {
        line.word_before(":(")?
    } else {
        line.word_before(": relocation R_LARCH_B26 overflow")?
    };
    let help = if object.contains("libgcc.a(") || object.contains("libgcc_eh.a(") {
        "link without `-static-libgcc`: the toolchain's own archive has the normal code model".to_owned()
    } else if object.contains("libstdc++.a(") {
        "link without `-static-libstdc++`, or depend on the port `libstdcxx`, which has the medium code model"
            .to_owned()
    } else {
        let whole = object
            .strip_suffix(')')
            .and_then(|it| it.rsplit_once('('))
            .map_or(object, |(archive, _)| archive);
        format!("build {} again with `-mcmodel=medium`; in assembly, write `call36` for `bl`", named(whole))
    };
    let message = format!("a call in {} cannot reach its target", named(object));
    let why = "it has the normal code model, whose `R_LARCH_B26` reaches 128 MiB, and the program is larger";
    Some(Finding::new("code-model", Severity::Error, message).note(why).help(help))
}

fn unknown(line: &Line) -> Option<Finding> {
    let (number, object) = match line.between("unknown relocation (", ")") {
        Some(decimal) => {
            (decimal.parse().ok()?, line.word_before(":(").or_else(|| line.word_before(": unknown")))
        }
        None => {
            let hex = line.after("unsupported relocation type 0x")?.split(' ').next()?;
            (usize::from_str_radix(hex, 16).ok()?, line.word_before(": unsupported"))
        }
    };
    let name = LATE.split(' ').nth(usize::checked_sub(number, FIRST_LATE)?)?;
    let otherwise = match name {
        "CALL36" => "compile with `-mcmodel=normal`",
        _ if name.starts_with("TLS_DESC") => "compile with `-mtls-dialect=trad`",
        "32_PCREL" | "64_PCREL" => "assemble with binutils of the linker's age",
        _ => "compile with `-mno-relax`",
    };
    let message = format!("the linker is too old for relocation {number}, which is `R_LARCH_{name}`");
    let finding = Finding::new("old-linker", Severity::Error, message);
    Some(
        finding
            .notes(object.map(|it| format!("{} has it", named(it))))
            .help(format!("use a newer linker, or {otherwise}")),
    )
}
