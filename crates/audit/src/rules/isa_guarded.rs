use loongsmith_reach::Use;
use loongsmith_report::{Finding, Rule};

use crate::instruction::{placed, title};

pub const RULE: Rule = Rule {
    id: "isa-guarded",
    summary: "Instructions that the target lacks, proven to be out of its reach.",
    docs: "
**A note.** Every path to them passes a check of the right feature, the right way round. glibc's string functions are the
common case: each has an LSX and a LASX form, and an IFUNC resolver picks one by HWCAP. There is one note for each feature;
the JSON and HTML reports list all the functions.
",
};

/// `uses` are all of one feature, each with its guard. There is at least one.
pub fn finding(uses: &[(&Use, &str)]) -> Finding {
    let (first, guard) = uses[0];
    let finding =
        RULE.note(format!("{} instructions that a CPU without them never reaches", title(first.feature)));
    placed(finding, first, uses.iter().map(|(used, _)| used.count).sum(), uses.len()).note(guard)
}
