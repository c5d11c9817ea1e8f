use loongsmith_report::Rule;

use crate::{
    hit::{Hit, kinds},
    pins::{self, Ecosystem, Pin},
    source::Source,
    tree::{Unread, language::Language},
};

pub const RULE: Rule = Rule {
    id: "old-go-pin",
    summary: "A Go module from before its port to `loong64`.",
    docs: "
[The table](#dependencies-that-are-too-old) has the versions. A `replace` in `go.mod` counts. A vendored copy is judged by its files, so one that you have patched is no finding.
",
};

pub const HELP: &str = "update the module with `go get`, and run `go mod vendor` if it is vendored; `go.etcd.io/bbolt` replaces `boltdb/bolt`";

kinds! {
    OLD: Error, "{} has no files for loong64", "it does not compile: names are undefined, or a package has no files", HELP;
}

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    if source.file.language != Language::GoMod || source.is_vendored() {
        return Ok(());
    }
    let vendor = format!("{}vendor/", source.file.dir());
    if source.tree.files[source.tree.under(&vendor)].iter().any(|file| file.language == Language::Go) {
        return Ok(());
    }
    let lines = source.lines("//").map(|(number, line)| {
        (
            number,
            Vec::from_iter(line.split_whitespace().skip_while(|word| ["require", "replace"].contains(word))),
        )
    });
    let lines: Vec<_> = lines.collect();
    for module in Pin::of(Ecosystem::Go).map(|pin| pin.name) {
        let mut naming = lines.iter().filter(|(_, words)| words.first() == Some(&module));
        if let Some((number, words)) =
            naming.clone().find(|(_, words)| words.contains(&"=>")).or_else(|| naming.next())
            && let [.., name, version] = words[..]
            && let Some(parsed) = pins::version(version)
            && Pin::find(source, Ecosystem::Go, name, |pin| pin.holds(&parsed)).is_some()
        {
            hits.push(source.hit(&OLD, *number, format!("{name} {version}")));
        }
    }
    Ok(())
}
