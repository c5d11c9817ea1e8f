use loongsmith_reach::Use;
use loongsmith_report::{Finding, Rule};

use crate::{
    instruction::{placed, title},
    options::Allowance,
};

pub const RULE: Rule = Rule {
    id: "isa-allowed",
    summary: "Instructions that the target lacks, accepted on the user's word.",
    docs: "
**A note**, which every format shows with its reason. `--allow 'blur_*=the caller in libapp checks HWCAP'` accepts the
matching functions in every file, under `--strict` too. Nothing about them is proven.
",
};

pub fn finding(used: &Use, allowance: &Allowance) -> Finding {
    let message = format!(
        "{} instruction allowed as `{}`: {}",
        title(used.feature),
        allowance.function,
        allowance.reason
    );
    placed(RULE.note(message), used, used.count, 1)
}
