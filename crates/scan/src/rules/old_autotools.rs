use loongsmith_report::Rule;

pub const RULE: Rule = Rule {
    id: "old-autotools",
    summary: "A copy of `config.guess` or `config.sub` that does not know LoongArch.",
    docs: "
Every copy in the tree is judged by what it holds, not by its date. `configure` stops with \"cannot guess build type\" on
the machine itself, and with \"machine not recognized\" in a cross build. `--fix` replaces the copies with the toolchain's.
The `autotools` driver does so by itself for a port's build. It is a warning if the default build is not seen to run the copy.
",
};

super::kinds! {
    OLD: Error, "{} does not know LoongArch", "`configure` stops before its first check",
        "replace it: `loongsmith scan --fix` writes the patch";
}
