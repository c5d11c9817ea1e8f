use loongsmith_report::Rule;

use crate::{
    hit::{Hit, kinds},
    source::{Source, words},
    tree::{Unread, language::Language},
};

pub const RULE: Rule = Rule {
    id: "cpu-name",
    summary: "One of LoongArch's two names where a tool takes only the other.",
    docs: "
Go, Docker, Node.js, Arch Linux and new-world Debian say `loong64`. The kernel, GNU triples, Rust, Python, RPM and the old
world's `.deb` packages say `loongarch64`.

```sh
docker build --platform linux/loongarch64 .
```
",
};

kinds! {
    LONG: Warning, "{} needs the CPU's short name", "Go, Docker and Node.js do not know `loongarch64`", "write `loong64`";
    SHORT: Warning, "{} needs the CPU's long name", "no compiler has a triple with `loong64`", "write `loongarch64`";
}

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    let is_command = matches!(source.file.language, Language::Settings | Language::Script(_));
    if !is_command || memchr::memmem::find(source.bytes, b"loong").is_none() {
        return Ok(());
    }
    for (number, line) in source.lines("#") {
        // A script may list both names, to map one to the other.
        let (has_short, has_long) = (line.contains("loong64"), line.contains("loongarch64"));
        let is_platform = line.contains("platform") && !has_short;
        let is_go =
            line.to_ascii_lowercase().trim_start_matches(['-', ' ']).starts_with("goarch:") && !has_short;
        let is_node = line.contains("process.arch") && !has_short;
        for word in words(line) {
            let is_long = word == "GOARCH=loongarch64"
                || (is_platform && word.ends_with("linux/loongarch64"))
                || ((is_go || is_node) && word == "loongarch64");
            if is_long {
                hits.push(source.hit(&LONG, number, word));
            } else if !has_long
                && word.rsplit('=').next().is_some_and(|it| it.starts_with("loong64-unknown-linux-"))
            {
                hits.push(source.hit(&SHORT, number, word));
            }
        }
    }
    Ok(())
}
