use loongsmith_report::Rule;

use crate::{
    hit::{Hit, kinds},
    source::Source,
    tree::{Unread, language::Language},
    truth::Truth,
};

pub const RULE: Rule = Rule {
    id: "old-autotools",
    summary: "A copy of `config.guess` or `config.sub` that does not know LoongArch.",
    docs: "
Every copy in the tree is judged by what it holds, not by its date. `configure` stops with \"cannot guess build type\" on
the machine itself, and with \"machine not recognized\" in a cross build. `--fix` replaces the copies with the toolchain's.
The `autotools` driver does so by itself for a port's build. It is a warning if the default build is not seen to run the copy.
",
};

kinds! {
    OLD: Error, "{} does not know LoongArch", "`configure` stops before its first check",
        "replace it: `loongsmith scan --fix` writes the patch";
}

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    if source.file.language != Language::ConfigScript {
        return Ok(());
    }
    let mentions = |word| source.lines("#").any(|(_, line)| line.contains(word));
    // Some projects keep only a few lines that start the system's copy. A real copy knows SPARC.
    if mentions("sparc") && !mentions("loongarch") {
        // Until 2001, `config.guess` passed on whatever `uname` said.
        let takes_any = source.lines("#").any(|(_, line)| line == "*:Linux:*:*)");
        hits.push(OLD.at(
            source.id,
            0,
            source.file.name(),
            if takes_any { Truth::Maybe } else { Truth::Yes },
        ));
    }
    Ok(())
}
