//! Findings for crashes: the signal, the instruction and the backtrace.

use loongsmith_machine::{Death, Signal, Snapshot, Target};
use loongsmith_report::{CodePlace, Finding, Severity, SourceLine};
use loongsmith_target::{Features, Opcode};

use crate::check::backtrace::{Backtrace, Frame, SP, Stop};

/// Reading a large library takes seconds.
const MAX_EXPLAINED: usize = 5;
const SYSCALL: u32 = 0x002b_0000;
/// How the names of loads, stores and atomics begin. Each has its base register in the same bits.
const MEMORY_ACCESSES: [&str; 11] =
    ["ld", "st", "fld", "fst", "vld", "vst", "xvld", "xvst", "ll", "sc.", "am"];

/// Explains the first few deaths. Those that are alike share a finding.
pub(crate) fn findings(deaths: &[Death], target: &Target) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for death in deaths.iter().take(MAX_EXPLAINED) {
        let finding = explain(death, target);
        if findings.iter().all(|earlier| earlier != &finding) {
            findings.push(finding);
        }
    }
    findings
}

/// For a crash of which nothing is known but its signal.
pub(crate) fn unlocated(signal: Signal, why: &str) -> Finding {
    let finding = error(signal, format!("{signal}, from an instruction that was not found")).note(why);
    if signal == Signal::Ill {
        finding.help(
            "`loongsmith audit` lists the instructions above the profile in a program and its libraries",
        )
    } else {
        finding
    }
}

fn error(signal: Signal, message: String) -> Finding {
    Finding::new(
        if signal == Signal::Ill { "illegal-instruction" } else { "crash" },
        Severity::Error,
        message,
    )
}

fn explain(Death { crash, snapshot }: &Death, target: &Target) -> Finding {
    let (signal, program) = (crash.signal, format!("in a run of `{}`", crash.program));
    let Some(snapshot) = snapshot else {
        let why = "there is no backtrace: it is no LoongArch program, or its memory could not be read, as after \
                   `prctl(PR_SET_DUMPABLE, 0)`";
        return unlocated(signal, &program).note(why);
    };
    let backtrace = Backtrace::of(snapshot);
    // A handler that only reports a fault sends its signal again.
    let interrupted = backtrace.frames.iter().find(|frame| frame.stop == Stop::Signal(signal as u32));
    let frame = interrupted.unwrap_or(&backtrace.frames[0]);
    let mut finding = match (signal, frame.words) {
        (Signal::Ill, [_, Some(word)]) if !is_sent(frame) || is_illegal(word, target) => {
            illegal_instruction(word, target)
        }
        _ if is_sent(frame) => {
            error(signal, format!("{signal}: the signal was sent, as by `abort` or `kill`"))
        }
        (_, [_, Some(word)]) => error(signal, format!("{signal}: {}", fault(word, frame, snapshot))),
        (_, [_, None]) => error(signal, format!("{signal}: there is no code at {:#x}", frame.address)),
    };
    finding.notes.push(program);
    finding.notes.extend(backtrace.lines());
    let has_line = |frame: &Frame| frame.instruction.as_ref().is_some_and(|it| it.source.is_some());
    if finding.help.is_empty() && !backtrace.frames.iter().any(has_line) {
        finding = finding.help("for all names, and for lines, compile with `-g` and do not strip");
    }
    let (Some(path), Some(instruction)) = (&frame.path, &frame.instruction) else { return finding };
    let mnemonic = frame.words[1].and_then(Opcode::of).map(|opcode| opcode.mnemonic);
    finding.at(path).in_code(CodePlace {
        function: instruction.place.function_label(),
        offset: instruction.place.offset,
        address: instruction.place.address,
        mnemonic: mnemonic.unwrap_or_default().to_owned(),
        source: instruction.source.clone().map(|source| SourceLine { file: source.path, line: source.line }),
    })
}

/// A signal that no instruction raised arrives as a system call returns or is to start again.
fn is_sent(frame: &Frame) -> bool {
    frame.words.contains(&Some(SYSCALL))
}

fn is_illegal(word: u32, target: &Target) -> bool {
    Opcode::of(word).is_none_or(|opcode| !target.features.includes(opcode.needs))
}

fn name(word: u32) -> String {
    Opcode::of(word)
        .map_or_else(|| format!("the word {word:#010x}"), |opcode| format!("`{}`", opcode.mnemonic))
}

fn fault(word: u32, frame: &Frame, snapshot: &Snapshot) -> String {
    let is_access =
        Opcode::of(word).is_some_and(|it| MEMORY_ACCESSES.iter().any(|start| it.mnemonic.starts_with(start)));
    if !is_access {
        return format!("at {}", name(word));
    }
    let base = frame.registers[(word >> 5 & 31) as usize];
    let has_stack = snapshot.read::<1>(frame.registers[SP]).is_some();
    let cause = if has_stack { "" } else { "; the stack has overflowed, or `$sp` is wrong" };
    format!("at {}, whose base address is {base:#x}{cause}", name(word))
}

fn illegal_instruction(word: u32, target: &Target) -> Finding {
    let (name, needs) = (name(word), Opcode::of(word).map_or(Features::NONE, |opcode| opcode.needs));
    let (message, help) = match needs.without(target.features) {
        lacking if !lacking.is_empty() => (
            format!("SIGILL: {name} needs {lacking}, which {} lacks", target.name),
            "build that code with the profile's flags, call it only after a check of `getauxval(AT_HWCAP)`, or choose a profile that has the feature",
        ),
        _ if !needs.is_empty() => (
            format!("SIGILL: {name} needs {needs}, which the machine lacks"),
            "use a board that has it, with `--on ssh:HOST`",
        ),
        _ => (
            format!("SIGILL: {name} is nothing that a program may run"),
            "no CPU feature is missing: look for a deliberate trap, or a jump into data",
        ),
    };
    error(Signal::Ill, message).help(help)
}
