//! The wording that the findings about instructions share.

use loongsmith_reach::Use;
use loongsmith_report::{CodePlace, Finding, SourceLine, counted, grouped};
use loongsmith_target::Feature;

/// A feature as prose spells it.
pub fn title(feature: Feature) -> String {
    match feature {
        Feature::Lsx | Feature::Lasx | Feature::Lbt | Feature::Lvz => feature.name().to_ascii_uppercase(),
        _ => feature.name().to_owned(),
    }
}

/// Puts a finding at the first instruction of `used`, and says how many more the `functions` hold.
pub fn placed(finding: Finding, used: &Use, instructions: u64, functions: usize) -> Finding {
    let note = match (instructions.saturating_sub(1), functions) {
        (0, _) => format!("`{}`", used.mnemonic),
        (more, 1) => format!("`{}`, and {} more in this function", used.mnemonic, grouped(more)),
        (more, _) => format!(
            "`{}`, and {} more in {}",
            used.mnemonic,
            grouped(more),
            counted(functions as u64, "function")
        ),
    };
    finding.note(note).in_code(CodePlace {
        function: used.place.function_label(),
        offset: used.place.offset,
        address: used.place.address,
        mnemonic: used.mnemonic.to_owned(),
        source: used
            .source
            .as_ref()
            .map(|source| SourceLine { file: source.path.clone(), line: source.line }),
    })
}
