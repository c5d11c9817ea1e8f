use loongsmith_reach::{CodeLocation, Use};
use loongsmith_report::{Finding, Rule, Verdict};
use loongsmith_target::{Feature, MODELS, PROFILES};

use crate::{
    file_report::FileReport,
    instruction::{placed, title},
};

pub const RULE: Rule = Rule {
    id: "isa-above-profile",
    summary: "An instruction that the target lacks, with a path to it that passes no check of that feature.",
    docs: "
**Fails.** The CPU stops the program with SIGILL when it gets there. The finding prints the path, from an entry point, an
exported function or a constructor. The usual causes are `-march=native`, and `-march=la464 -mlsx`, which still emits LASX
unless `-mno-lasx` is given too.

With `--strict` every instruction above the target is reported here, checked or not, unless an allowance names its function.
",
};

/// A longer path is shown by its two ends.
const MAX_STEPS: usize = 12;

pub fn reached(root: &str, path: &[CodeLocation]) -> String {
    let mut steps: Vec<_> = path.iter().map(CodeLocation::to_string).collect();
    if steps.len() > MAX_STEPS {
        let middle = MAX_STEPS / 2..steps.len() - MAX_STEPS / 2;
        steps.splice(middle.clone(), [format!("({} more)", middle.len())]);
    }
    format!("reached from {root}: {}", steps.join(" -> "))
}

pub fn finding(used: &Use, root: &str, path: &[CodeLocation], file: &FileReport) -> Finding {
    let lacking = MODELS.iter().filter(|model| !model.features.with(model.uncertain).has(used.feature));
    let stopped: Vec<_> =
        lacking.map(|model| model.name).filter(|name| file.models.verdict(name) == Verdict::Fails).collect();
    let finding = RULE.error(format!("{} instruction outside any CPU check", title(used.feature)));
    placed(finding, used, used.count, 1)
        .note(reached(root, path))
        .notes((!stopped.is_empty()).then(|| format!("this stops with SIGILL on {}", stopped.join(", "))))
        .help(help(used.feature, file))
}

pub fn strict_finding(used: &Use, proof: &str) -> Finding {
    let finding = RULE
        .error(format!("{} instruction, which `--strict` forbids even behind a check", title(used.feature)));
    placed(finding, used, used.count, 1)
        .note(proof)
        .help("build without it, or accept the function with `--allow FUNCTION=REASON`")
}

fn help(feature: Feature, file: &FileReport) -> String {
    let rebuild = match feature {
        Feature::Lsx | Feature::Lasx | Feature::Frecipe | Feature::LamBh | Feature::Lamcas | Feature::Scq => {
            format!("rebuild with `-mno-{feature}`")
        }
        _ => format!("put it behind a check for {}", title(feature)),
    };
    let enough =
        PROFILES.iter().filter(|profile| profile.features.includes(file.needs.features.with(feature.into())));
    match enough.min_by_key(|profile| profile.features.iter().count()) {
        Some(profile) => format!("{rebuild}, or audit for `--profile {}`", profile.name),
        None => rebuild,
    }
}
