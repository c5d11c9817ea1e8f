use loongsmith_report::Rule;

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

pub const CURE: &str = "update the module with `go get`, and run `go mod vendor` if it is vendored; `go.etcd.io/bbolt` replaces `boltdb/bolt`";

super::kinds! {
    OLD: Error, "{} has no files for loong64", "it does not compile: names such as `_CPU_SETSIZE` or `maxMapSize` are undefined", CURE;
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
        "go.etcd.io/bbolt" => super::old_rust_pin::numbers(version) < [1, 3, 7],
        _ => MODULES.iter().any(|(known, _)| *known == module),
    }
}
