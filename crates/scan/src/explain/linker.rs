//! Relocations that do not fit, and relocations that the linker does not know.

use loongsmith_report::{Finding, Severity};

use crate::{
    explain::line::{Line, Sign, named, word_before},
    rules::mixed_worlds,
};

pub const SIGNS: &[Sign] = &[
    Sign { words: &["R_LARCH_B26"], recognise: overflow },
    Sign { words: &["oongarch relocation"], recognise: in_jit },
    Sign { words: &["nknown reloc", "nsupported reloc", "nsupport reloc"], recognise: unknown },
    Sign { words: &["unsupported object file ABI version"], recognise: |_| Some(old_world_object()) },
    Sign {
        words: &["cannot change output format whilst linking LoongArch"],
        recognise: |_| {
            let finding =
                Finding::new("old-linker", Severity::Error, "this linker writes only ELF for LoongArch");
            Some(finding.help("link to ELF, and convert that with `objcopy -O binary`"))
        },
    },
];

/// `R_LARCH_MARK_LA` and the stack machine's, which only binutils before 2.40 write.
const OLD_WORLDS: std::ops::RangeInclusive<usize> = 20..=46;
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

fn in_jit(line: &Line) -> Option<Finding> {
    let name = line.since_any(&["R_LARCH_"]).filter(|_| line.has("nsupported"))?.split(' ').next()?;
    let help = match name {
        "R_LARCH_CALL36" => "compile what it loads with `-mcmodel=normal`, or use a later LLVM",
        _ => {
            "turn linker relaxation off for what it loads, with `-mno-relax` or the target feature `-relax`; or use a later LLVM"
        }
    };
    Some(
        Finding::new(
            "old-linker",
            Severity::Error,
            format!("the JIT's linker does not know {}", named(name)),
        )
        .help(help),
    )
}

fn old_world_object() -> Finding {
    let finding = mixed_worlds::RULE
        .error("an object has the old world's relocations, which this linker does not know");
    finding.help("compile that object or archive again with this toolchain, or link with GNU ld")
}

fn unknown(line: &Line) -> Option<Finding> {
    let said = line.since_any(&["nknown reloc", "nsupported reloc", "nsupport reloc"])?;
    let number_in = |word: &str| match (word.strip_prefix("0x"), word.strip_prefix("R_LARCH_")) {
        (Some(hex), _) => usize::from_str_radix(hex, 16).ok(),
        (_, Some(name)) if name.starts_with("SOP_") => Some(*OLD_WORLDS.end()),
        (_, Some(name)) => Some(FIRST_LATE + LATE.split(' ').position(|late| late == name)?),
        _ => word.parse().ok(),
    };
    let number = said.split(|c| !crate::pattern::is_name(c)).take(8).find_map(number_in)?;
    if OLD_WORLDS.contains(&number) {
        return line.has("unknown relocation (").then(old_world_object);
    }
    let object = [":(", ": unknown", ": unsupported"].into_iter().find_map(|end| line.word_before(end));
    let name = LATE.split(' ').nth(number.checked_sub(FIRST_LATE)?)?;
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
