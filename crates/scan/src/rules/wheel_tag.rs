use loongsmith_report::Rule;

pub const RULE: Rule = Rule {
    id: "wheel-tag",
    summary: "A wheel's platform tag that pip does not accept on LoongArch.",
    docs: "
The architecture is spelt `loongarch64`, and manylinux starts at `manylinux_2_36`. Old-world wheels have only
`linux_loongarch64`. pip 23.2 knows no manylinux tag for this architecture; 24.2 does.
",
};

super::kinds! {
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
    let glibc = system.strip_prefix("manylinux_2_").and_then(|minor| minor.parse::<u32>().ok());
    (glibc.is_some_and(|minor| minor < 36)
        || ["manylinux1", "manylinux2010", "manylinux2014"].contains(&system))
    .then_some(tag)
}
