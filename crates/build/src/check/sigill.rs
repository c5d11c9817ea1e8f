//! Naming the instruction that a program died of.

use std::time::Duration;

use loongsmith_base::Result;
use loongsmith_machine::{Machine, Replay, Signal, Target, Trap};
use loongsmith_report::{CodePlace, Finding, Severity, SourceLine};
use loongsmith_target::{Features, Opcode};
use loongsmith_toolchain::Toolchain;

use crate::{check::results::CheckResult, context::Context, log};

const RULE: &str = "illegal-instruction";

/// Whether a program of the check died of SIGILL.
pub(crate) fn ended(result: &CheckResult) -> bool {
    result.crashes.unexpected.iter().any(|crash| crash.signal == Signal::Ill)
        || result.failure.is_some() && log::mentions(&result.log, "illegal instruction")
}

/// Does the `work` again on a traced emulator. It always has a finding, if only that this told nothing.
pub(crate) fn locate(
    context: &Context,
    toolchain: Result<Toolchain>,
    target: &Target,
    took: Duration,
    work: impl FnOnce(&dyn Machine) -> Result<()>,
) -> Vec<Finding> {
    let step = context.cache().step("SIGILL: run it again, traced");
    let traps = toolchain.and_then(|toolchain| {
        let replay = Replay::open(&context.machine_config(&toolchain, target), took)?;
        work(&replay).map(|()| replay.traps())
    });
    step.quietly();
    let why = match traps {
        Ok(traps) if !traps.is_empty() => {
            let mut findings: Vec<_> = traps.iter().map(|trap| finding(trap, target)).collect();
            findings.dedup_by(|a, b| (&a.path, &a.code, &a.message) == (&b.path, &b.code, &b.message));
            return findings;
        }
        Ok(_) => {
            "a second run on the emulator met none; it had no network, and no input unless that was a file"
                .to_owned()
        }
        Err(problem) => problem.message,
    };
    let finding = Finding::new(RULE, Severity::Error, "SIGILL, from an instruction that was not found");
    vec![
        finding.note(why).help(
            "`loongsmith audit` lists the instructions above the profile in a program and its libraries",
        ),
    ]
}

fn finding(trap: &Trap, target: &Target) -> Finding {
    let found = trap.file.as_ref().and_then(|file| {
        let elf = loongsmith_reach::Elf::parse(&file.bytes).ok()?;
        let instruction = loongsmith_reach::examine(&elf).ok()?.instruction_at(file.address).ok()??;
        trap.word.is_none_or(|word| word == instruction.word).then_some((&file.path, instruction))
    });
    let word = trap.word.or(found.as_ref().map(|(_, instruction)| instruction.word));
    let opcode = word.and_then(Opcode::of);
    let name = match (opcode, word) {
        (Some(opcode), _) => format!("`{}`", opcode.mnemonic),
        (None, Some(word)) => format!("the word {word:#010x}"),
        (None, None) => "an instruction".to_owned(),
    };
    let needs = opcode.map_or(Features::NONE, |opcode| opcode.needs);
    let (message, help) = match needs.without(target.features) {
        lacking if !lacking.is_empty() => (
            format!("SIGILL: {name} needs {lacking}, which {} lacks", target.name),
            "build that code with the profile's flags, call it only after a check of `getauxval(AT_HWCAP)`, or choose a profile that has the feature",
        ),
        _ if !needs.is_empty() => (
            format!("SIGILL: {name} needs {needs}, which the emulator lacks"),
            "use a board with `--on ssh:HOST`",
        ),
        _ => (
            format!("SIGILL: {name} is nothing that a program may run"),
            "no CPU feature is missing: look for a deliberate trap, or a jump into data",
        ),
    };
    let finding = Finding::new(RULE, Severity::Error, message)
        .help(help)
        .note(format!("in a run of `{}`", trap.program.display()));
    let Some((path, instruction)) = found else {
        return finding.note(format!(
            "at {:#x}, in code that was made at run time or whose file is gone",
            trap.address
        ));
    };
    finding.at(path.to_string_lossy()).in_code(CodePlace {
        function: instruction.place.function_label(),
        offset: instruction.place.offset,
        address: instruction.place.address,
        mnemonic: instruction.mnemonic.unwrap_or_default().to_owned(),
        source: instruction.source.map(|source| SourceLine { file: source.path, line: source.line }),
    })
}
