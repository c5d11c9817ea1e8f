use loongsmith_report::Rule;

use crate::{
    arch::Named,
    hit::{Hit, kinds},
    source::Source,
    tree::{Unread, language::Language},
};

pub const RULE: Rule = Rule {
    id: "arch-list",
    summary: "A list of three or more families of CPU that lacks LoongArch, which gets a fallback or nothing.",
    docs: "
The build goes on, so this is a note: see whether the fallback is right and fast enough. It is a warning if the list
stands for \"64 bits\", since LoongArch64 is then taken for a 32-bit CPU. The CPUs that a CI workflow or a release
configuration names count as one list.

```c
#if defined(__x86_64__) || defined(__aarch64__) || defined(__riscv)
#define NATIVE_UNWIND 1
#endif
```
",
};

/// Fewer families than this are an optimisation, not a list of what is supported.
pub const MIN_FAMILIES: u32 = 3;

kinds! {
    OMITS: Note, "a choice among {} does not name LoongArch", "LoongArch gets the fallback, or nothing",
        "add a branch for LoongArch, or silence this if the fallback is right";
    MATRIX: Note, "the jobs are for {}, and none for LoongArch", "nothing is built or tested for LoongArch",
        "add `loong64` for Go and Docker, or `loongarch64` for the rest";
    WORD_SIZE: Warning, "the word size is told from a list of CPUs: {}", "LoongArch64 is taken for a 32-bit CPU",
        "test `__LP64__` or `__SIZEOF_POINTER__` instead";
}

#[rustfmt::skip]
const CI_FILES: &[&str] = &[
    "/workflows/", "gitlab-ci", "goreleaser", ".circleci/", ".travis", "azure-pipelines", ".woodpecker", ".drone", ".cirrus", "Jenkinsfile",
];

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    if source.file.language != Language::Settings
        || !CI_FILES.iter().any(|name| source.file.path.contains(name))
    {
        return Ok(());
    }
    let naming = Vec::from_iter(
        source.lines("#").map(|(number, line)| (number, Named::by(line))).filter(|(_, it)| it.any_cpu()),
    );
    let named = naming.iter().fold(Named::default(), |all, (_, one)| all | *one);
    if named.omits_loongarch(MIN_FAMILIES) {
        hits.extend(named.families().map(|family| source.hit(&MATRIX, naming[0].0, family)));
    }
    Ok(())
}
