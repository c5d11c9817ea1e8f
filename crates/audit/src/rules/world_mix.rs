use loongsmith_report::{Finding, Rule, listed};
use loongsmith_target::World;

use crate::{file_report::FileReport, options::Options, subject::Examined};

pub const RULE: Rule = Rule {
    id: "mixed-worlds",
    summary: "Strong evidence of both worlds in one file, or files of both worlds in one audit.",
    docs: "
**Fails**, whichever world is the target. It comes of linking a vendor's prebuilt library into a new-world build, or of changing
a program's interpreter with `patchelf`.
",
};

const HELP: &str = "build every part with one world's toolchain";

pub fn report_file(file: &mut FileReport, evidence: impl Iterator<Item = String>) {
    file.fail(RULE.error("this file mixes the old and the new world").notes(evidence).help(HELP));
}

pub fn check(files: &[Examined], _: &Options) -> Vec<Finding> {
    let paths = |world| {
        let of_world = files.iter().filter(|examined| examined.file.world == Some(world));
        let paths = listed(of_world.map(|examined| &examined.file.path), 3);
        (!paths.is_empty()).then(|| format!("{world} world: {paths}"))
    };
    let (Some(old), Some(new)) = (paths(World::Old), paths(World::New)) else { return Vec::new() };
    vec![RULE.error("the files are a mix of the old and the new world").notes([old, new]).help(HELP)]
}
