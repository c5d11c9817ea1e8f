use loongsmith_report::Rule;

pub const RULE: Rule = Rule {
    id: "unreadable",
    summary: "A file or directory that could not be read.",
    docs: "The rest is scanned, and the exit status is 2. `--exclude` leaves it out.",
};

pub fn finding(why: &str) -> loongsmith_report::Finding {
    RULE.error(format!("not scanned: {why}")).help("make it readable, or leave it out with `--exclude`")
}
