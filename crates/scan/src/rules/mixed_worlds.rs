use loongsmith_report::Rule;

use crate::{
    hit::{Hit, kinds},
    source::Source,
    tree::Unread,
};

pub const RULE: Rule = Rule {
    id: "mixed-worlds",
    summary: "Something of the old world, the vendor's first ABI, meets something of the new.",
    docs: "
Programs and libraries of one world do not run in the other. In a build file the sign is `-mabi=lp64`, as the old world's
GCC spells the ABI, on a branch that LoongArch takes; on RISC-V's branch, and with `--system old-world`, it is right. `--fix` writes `-mabi=lp64d`.

```make
ifeq ($(ARCH),loongarch64)
CFLAGS += -mabi=lp64
endif
```
",
};

pub const OLD_ABI: &str = "-mabi=lp64";

kinds! {
    ABI_FLAG: Error, "{} is the old world's name for the ABI", "a new-world GCC refuses it",
        "write `-mabi=lp64d`, or leave the ABI to the compiler";
}

pub fn repair(hit: &Hit) -> Option<&'static str> {
    (*hit.kind == ABI_FLAG).then_some("-mabi=lp64d")
}

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    for (number, line, word) in source.loongarch_settings() {
        if word == OLD_ABI && line.contains("loong") {
            hits.push(source.hit(&ABI_FLAG, number, word));
        }
    }
    Ok(())
}
