use loongsmith_reach::{KernelCall, Reachability, demangle};
use loongsmith_report::{CodePlace, Rule, Verdict};
use loongsmith_target::{Feature, MODELS};

use crate::{
    file_report::Models,
    instruction::title,
    options::Options,
    rules::{isa_above, isa_allowed, isa_unproven::STOPPED, uses},
    subject::Examined,
};

pub const RULE: Rule = Rule {
    id: "isa-call",
    summary: "A call of another library's function that needs what the target lacks, and checks nothing itself.",
    docs: "
Many libraries export their vector kernels along with the functions that choose among them. A file that imports such a kernel is
judged as if it held the instruction: it **fails** with a path to the call that passes no check, is **unproven** if neither can be
shown, and gets **a note** if the call is guarded. `--allow` takes the name of the calling function.
",
};

pub fn report(user: &mut Examined, call: &KernelCall, feature: Feature, library: &str, options: &Options) {
    let Some(judged) = &mut user.judged else { return };
    let what = format!("a call of a function that needs {}", title(feature));
    let label = call.place.as_ref().map(|place| place.function_label()).unwrap_or_default();
    let allowed = options.allowances.iter().position(|allowance| uses::covers(allowance, &label));
    let (verdict, finding) = match (&call.reachability, allowed) {
        (Reachability::Fits { guard }, _) => {
            (Verdict::Fits, RULE.note(format!("{what}, which is guarded")).note(guard))
        }
        (_, Some(index)) => {
            judged.allowances_matched.push(index);
            (
                Verdict::Fits,
                isa_allowed::RULE.note(format!("{what}, allowed: {}", options.allowances[index].reason)),
            )
        }
        (Reachability::Fails { root, path }, _) if !options.target.uncertain.has(feature) => {
            let finding =
                RULE.error(format!("{what}, outside any CPU check")).note(isa_above::reached(root, path));
            (
                Verdict::Fails,
                finding.help("call the library's function that chooses a kernel, or check the CPU first"),
            )
        }
        (reachability, _) => {
            let obstacle = match reachability {
                Reachability::Unproven { obstacle } => obstacle,
                _ => "public sources do not settle whether this chip has it",
            };
            let finding = RULE.warning(format!("{what}, which may or may not be behind a CPU check"));
            let help = "if you know that it is guarded, say so with `--allow FUNCTION=REASON`";
            (Verdict::Unproven, finding.note(format!("{STOPPED}{obstacle}")).help(help))
        }
    };
    let mut finding =
        finding.note(format!("the function is `{}` of {library}", demangle(call.kernel.as_bytes())));
    finding.code = call.place.as_ref().map(|place| CodePlace {
        function: label,
        offset: place.offset,
        address: place.address,
        mnemonic: String::new(),
        source: None,
    });
    let report = &mut judged.report;
    report.add(verdict, finding);
    if verdict != Verdict::Fits {
        report.needs.features = report.needs.features.with(feature.into());
        let on = |model: &loongsmith_target::Model| {
            if model.features.has(feature) { Verdict::Fits } else { verdict }
        };
        report.models =
            Models::from_verdicts(MODELS.iter().map(|it| (it, report.models.verdict(it.name).max(on(it)))));
    }
}
