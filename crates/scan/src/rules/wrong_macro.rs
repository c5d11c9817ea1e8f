use loongsmith_report::Rule;

use crate::hit::{Hit, kinds};

pub const RULE: Rule = Rule {
    id: "wrong-macro",
    summary: "A test for LoongArch by a name that no compiler defines.",
    docs: "
`__loongarch64__` looks like `__aarch64__`, but the names are `__loongarch__` and `__loongarch_lp64`. The branch is never
taken, and nothing says so. Likewise Rust's `target_arch` is `loongarch64`, and Go's constraint `loong64`. `--fix` corrects all three.

```c
#if defined(__loongarch64__)
```
",
};

const NEVER: &str = "the branch is never taken";

kinds! {
    MACRO: Warning, "no compiler defines {}", NEVER, "test `__loongarch_lp64`; `--fix` writes the patch";
    RUST: Warning, "Rust has no architecture {}", NEVER, "write `loongarch64`; `--fix` writes the patch";
    GO: Warning, "Go has no architecture {}", NEVER, "write `loong64`; `--fix` writes the patch";
}

pub fn is_wrong(name: &str) -> bool {
    name.starts_with("__")
        && !["__loongarch__", "__loongarch64", "__loongarch_lp64"].contains(&name)
        && ["loongarch", "loongarch64", "loongarch_64", "loong64", "loongarch_lp64"]
            .contains(&name.trim_matches('_').to_ascii_lowercase().as_str())
}

pub fn repair(hit: &Hit) -> Option<&'static str> {
    let repairs = [(&MACRO, "__loongarch_lp64"), (&RUST, "loongarch64"), (&GO, "loong64")];
    repairs.into_iter().find(|(kind, _)| *kind == hit.kind).map(|(_, right)| right)
}
