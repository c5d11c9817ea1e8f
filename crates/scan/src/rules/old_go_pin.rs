use loongsmith_report::Rule;
use semver::Version;

use crate::{
    hit::{Hit, kinds},
    source::Source,
    tree::{Unread, language::Language},
};

pub const RULE: Rule = Rule {
    id: "old-go-pin",
    summary: "A Go module from before its port to `loong64`.",
    docs: "
| Module | Too old |
|---|---|
| `golang.org/x/sys` | Versions from before April 2022, and a vendored `unix` with no `*_loong64.go` |
| `go.etcd.io/bbolt` | Up to 1.3.6 |
| `github.com/boltdb/bolt`, `github.com/coreos/bbolt` | All |

A `replace` in `go.mod` counts. A vendored copy is judged by its files, so one that you have patched is no finding.
",
};

pub const HELP: &str = "update the module with `go get`, and run `go mod vendor` if it is vendored; `go.etcd.io/bbolt` replaces `boltdb/bolt`";

kinds! {
    OLD: Error, "{} has no files for loong64", "it does not compile: names such as `_CPU_SETSIZE` or `maxMapSize` are undefined", HELP;
}

/// Each module, with a package of it.
pub const MODULES: [(&str, &str); 4] = [
    ("golang.org/x/sys", "/unix"),
    ("go.etcd.io/bbolt", ""),
    ("github.com/boltdb/bolt", ""),
    ("github.com/coreos/bbolt", ""),
];

pub fn is_old(module: &str, version: &str) -> bool {
    match module {
        "golang.org/x/sys" => version.strip_prefix("v0.0.0-").is_some_and(|date| date < "202204"),
        "go.etcd.io/bbolt" => Version::parse(version.trim_start_matches('v'))
            .is_ok_and(|version| version <= Version::new(1, 3, 6)),
        _ => MODULES.iter().any(|(known, _)| *known == module),
    }
}

pub fn check(source: &Source, hits: &mut Vec<Hit>) -> Result<(), Unread> {
    if source.file.language != Language::GoMod || source.is_vendored() {
        return Ok(());
    }
    let vendor = format!("{}vendor/", source.file.dir());
    if source.tree.files.iter().any(|file| file.language == Language::Go && file.path.starts_with(&vendor)) {
        return Ok(());
    }
    let lines = source.lines("//").map(|(number, line)| {
        (
            number,
            Vec::from_iter(line.split_whitespace().skip_while(|word| ["require", "replace"].contains(word))),
        )
    });
    let lines: Vec<_> = lines.collect();
    for (module, _) in MODULES {
        let mut naming = lines.iter().filter(|(_, words)| words.first() == Some(&module));
        if let Some((number, words)) =
            naming.clone().find(|(_, words)| words.contains(&"=>")).or_else(|| naming.next())
            && let [.., name, version] = words[..]
            && is_old(name, version)
        {
            hits.push(source.hit(&OLD, *number, format!("{name} {version}")));
        }
    }
    Ok(())
}
