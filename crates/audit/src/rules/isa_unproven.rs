use loongsmith_reach::Use;
use loongsmith_report::{Finding, Rule};

use crate::{
    instruction::{placed, title},
    options::TargetCpu,
};

pub const RULE: Rule = Rule {
    id: "isa-unproven",
    summary: "An instruction that the target lacks, which could be shown neither to be guarded nor to be reachable.",
    docs: "
**Unproven.** The finding says what stopped the proof. Read the code there, or run it on the target's CPU. If it is
guarded, record that with `--allow FUNCTION=REASON`.

With `--cpu`, an unchecked instruction is also reported here when public sources leave open whether that chip has it.
",
};

/// How the note with the obstacle begins.
pub const STOPPED: &str = "the proof stopped: ";

pub fn finding(used: &Use, obstacle: &str) -> Finding {
    let finding = RULE
        .warning(format!("{} instruction that may or may not be behind a CPU check", title(used.feature)));
    placed(finding, used, used.count, 1)
        .note(format!("{STOPPED}{obstacle}"))
        .help("if you know that it is guarded, say so with `--allow FUNCTION=REASON`")
}

pub fn uncertain_finding(used: &Use, target: &TargetCpu) -> Finding {
    let (feature, chip) = (title(used.feature), &target.name);
    let finding =
        RULE.warning(format!("{feature} instruction outside any CPU check, and a {chip} may lack {feature}"));
    placed(finding, used, used.count, 1)
        .note("public sources do not settle whether this chip has it")
        .help("run `loongsmith cpu` on the machine to see what it has, or build with the chip's profile")
}
