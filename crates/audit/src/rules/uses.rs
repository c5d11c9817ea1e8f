//! What the four rules about instructions share: the proof's results, with the user's allowances applied.

use std::collections::BTreeMap;

use loongsmith_reach::{Judgement, Reachability, Use};
use loongsmith_report::Verdict;
use loongsmith_target::{Feature, Features};

use crate::{
    file_report::{FileReport, FunctionUse},
    input::error::ReadError,
    options::{Allowance, Options},
    pattern,
    rules::{isa_above, isa_allowed, isa_guarded, isa_unproven},
    subject::Subject,
};

/// A file's uses of the features that the target lacks.
pub struct Uses {
    judgements: Vec<Judgement>,
    /// Indices into the allowances.
    pub allowances_matched: Vec<usize>,
}

impl Uses {
    pub fn judge(subject: &Subject) -> Result<Self, ReadError> {
        let Options { target, allowances, .. } = subject.options;
        let judgements = if target.features.includes(subject.code.counts().features()) {
            Vec::new()
        } else {
            subject.code.judge(target.features)?
        };
        let matched = |&index: &usize| {
            judgements.iter().any(|judged| covers(&allowances[index], &judged.used.place.function_label()))
        };
        Ok(Self { allowances_matched: (0..allowances.len()).filter(matched).collect(), judgements })
    }

    /// Whether the file has code above the target that it seems to choose at run time.
    pub fn suggest_dispatch(&self) -> bool {
        !self.allowances_matched.is_empty()
            || self.judgements.iter().any(|judged| judged.reachability.verdict() != Verdict::Fails)
    }

    /// The verdict for any CPU.
    pub fn verdict_with(&self, subject: &Subject, features: Features) -> Result<Verdict, ReadError> {
        let used = subject.code.counts().features();
        Ok(if features.includes(used) {
            Verdict::Fits
        } else if self.allowances_matched.is_empty() {
            subject.code.verdict(features)?
        } else {
            // An allowance vouches only for what is above the target. A CPU that lacks more is judged on the rest.
            let vouched = |used: &Use| {
                !subject.options.target.features.has(used.feature)
                    && allowance(subject.options, used).is_some()
            };
            let judgements =
                subject.code.judge(features)?.into_iter().filter(|judged| !vouched(&judged.used));
            judgements.map(|judged| judged.reachability.verdict()).max().unwrap_or(Verdict::Fits)
        })
    }
}

/// A C++ or Rust function may be named without its parameters.
pub fn covers(allowance: &Allowance, label: &str) -> bool {
    let mut names = label.match_indices('(').map(|(at, _)| &label[..at]).chain([label]);
    names.any(|name| pattern::matches(&allowance.function, name))
}

fn allowance<'a>(options: &'a Options, used: &Use) -> Option<&'a Allowance> {
    options.allowances.iter().find(|allowance| covers(allowance, &used.place.function_label()))
}

/// Gives each use its finding, and fills the table of functions. The file's models must be known.
pub fn check_instructions(subject: &Subject, uses: &Uses, file: &mut FileReport) -> Result<(), ReadError> {
    let options = subject.options;
    let mut functions = Functions::default();
    let mut guarded = BTreeMap::<Feature, Vec<_>>::new();
    for Judgement { used, reachability } in &uses.judgements {
        let accepted = matches!(reachability, Reachability::Fits { .. }) && !options.strict;
        let allowed = if accepted { None } else { allowance(options, used) };
        let (result, finding) = match (allowed, reachability) {
            (Some(allowance), _) => (Verdict::Fits, Some(isa_allowed::finding(used, allowance))),
            (_, Reachability::Fits { guard }) if accepted => {
                guarded.entry(used.feature).or_default().push((used, guard.as_str()));
                (Verdict::Fits, None)
            }
            (_, Reachability::Fits { guard: why } | Reachability::Unproven { obstacle: why })
                if options.strict =>
            {
                (Verdict::Fails, Some(isa_above::strict_finding(used, why)))
            }
            (_, Reachability::Fails { .. })
                if options.target.uncertain.has(used.feature) && !options.strict =>
            {
                (Verdict::Unproven, Some(isa_unproven::uncertain_finding(used, &options.target)))
            }
            (_, Reachability::Fails { root, path }) => {
                (Verdict::Fails, Some(isa_above::finding(used, root, path, file)))
            }
            (_, Reachability::Fits { guard: why } | Reachability::Unproven { obstacle: why }) => {
                (Verdict::Unproven, Some(isa_unproven::finding(used, why)))
            }
        };
        if let Some(finding) = finding {
            file.add(result, finding);
        }
        functions.add(used, result, allowed);
    }
    for uses in guarded.values() {
        file.remark(isa_guarded::finding(uses));
    }
    if options.all_functions {
        for used in subject.code.uses(options.target.features)? {
            functions.add(&used, Verdict::Fits, None);
        }
    }
    file.functions = functions.0.into_values().collect();
    Ok(())
}

/// By address, and by name too, since every section of an object starts at 0.
#[derive(Default)]
struct Functions(BTreeMap<(u64, String), FunctionUse>);

impl Functions {
    fn add(&mut self, used: &Use, verdict: Verdict, allowed: Option<&Allowance>) {
        let (address, name) =
            (used.place.address.wrapping_sub(used.place.offset), used.place.function_label());
        let new = FunctionUse {
            name: name.clone(),
            address,
            instructions: BTreeMap::new(),
            verdict,
            allowed: None,
        };
        let function = self.0.entry((address, name)).or_insert(new);
        *function.instructions.entry(used.feature).or_default() += used.count;
        function.verdict = function.verdict.max(verdict);
        function.allowed = function.allowed.take().or(allowed.map(|allowance| allowance.reason.clone()));
    }
}
