use loongsmith_report::{Finding, Rule};

use crate::{options::Options, subject::Examined};

pub const RULE: Rule = Rule {
    id: "allowance-unused",
    summary: "An allowance that matches no function with instructions above the target.",
    docs: "
**A warning.** The name is misspelt, the function is gone, or the file is stripped and its functions go by their
addresses (`sub_1a2c`). A stale allowance would one day hide a new fault.
",
};

pub fn check(files: &[Examined], options: &Options) -> Vec<Finding> {
    let unused =
        |&(index, _): &(usize, _)| files.iter().all(|file| !file.allowances_matched.contains(&index));
    let unused = options.allowances.iter().enumerate().filter(unused);
    unused
        .map(|(_, allowance)| {
            let names =
                files.iter().flat_map(|examined| &examined.file.functions).map(|function| &*function.name);
            let help = match loongsmith_report::closest(&allowance.function, names) {
                Some(near) if near != allowance.function => format!("did you mean `{near}`?"),
                _ => "remove it, unless it is there for another target".to_owned(),
            };
            RULE.warning(format!(
                "the allowance for `{}` matches nothing above {}",
                allowance.function, options.target.name
            ))
            .note(format!("its reason: {}", allowance.reason))
            .help(help)
        })
        .collect()
}
