use loongsmith_report::Rule;
use loongsmith_target::GlibcVersion;

use crate::{
    hit::{Hit, kinds},
    source::Source,
    tree::Unread,
};

pub const RULE: Rule = Rule {
    id: "wheel-tag",
    summary: "A wheel's platform tag that pip does not accept on LoongArch.",
    docs: "
The architecture is spelt `loongarch64`, and the new world's manylinux starts at `manylinux_2_36`. An earlier one is right only
for the old world, and so with `--system old-world`. pip 23.2 knows no manylinux tag for this architecture; 24.2 does.
",
};

kinds! {
    UNKNOWN: Warning, "{} is no tag of a LoongArch system", "pip may refuse the wheel, or install it where it cannot load",
        "use `manylinux_2_36_loongarch64` or later, `musllinux_1_2_loongarch64`, or `linux_loongarch64`";
}

/// The wrong tag that a word holds.
pub fn wrong(word: &str) -> Option<&str> {
    let tag = &word[word.find("manylinux").or_else(|| word.find("musllinux"))?..];
    let tag = tag.split(|c| !crate::pattern::is_name(c)).next()?;
    let Some(system) = tag.strip_suffix("_loongarch64") else {
        return tag.ends_with("_loong64").then_some(tag);
    };
    let glibc = system.strip_prefix("manylinux_").and_then(|version| version.parse::<GlibcVersion>().ok());
    (glibc.is_some_and(|version| version < GlibcVersion::FIRST_NEW)
        || ["manylinux1", "manylinux2010", "manylinux2014"].contains(&system))
    .then_some(tag)
}

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    for (number, _, word) in source.loongarch_settings() {
        if let Some(tag) = wrong(word) {
            hits.push(source.hit(&UNKNOWN, number, tag));
        }
    }
    Ok(())
}
