use std::path::{Component, Path, PathBuf};

use loongsmith_report::Rule;
use loongsmith_target::LIBRARY_DIRS;

use super::Subject;
use crate::FileReport;

pub const RULE: Rule = Rule {
    id: "rpath",
    summary: "A library search path that points into a build tree.",
    docs: "
Such a file works where it was built and nowhere else, and whoever can make that folder on the target chooses its libraries.
`DT_RPATH`, `DT_RUNPATH` and needed libraries named by path are all checked.

**Fails** for a folder under a `--build-tree`; `build` names its own. **A warning** for one that only looks like it: under `/tmp`,
`/var/tmp`, `/home` or `/root`, with a part such as `build` or `bazel-out`, relative to the current folder, or, in a wheel, anywhere
outside the wheel and the system's library folders.
",
};

const SCRATCH: [&str; 7] = ["/tmp", "/var/tmp", "/home", "/root", "/work", "/workspace", "/usr/src"];

pub fn check(subject: &Subject, file: &mut FileReport) {
    let dynamic = &subject.elf.dynamic;
    let folders = dynamic.search_path.iter().map(|entry| ("the rpath", entry));
    let by_path =
        dynamic.needed.iter().filter(|name| name.contains('/')).map(|name| ("the needed library", name));
    for (what, entry) in folders.chain(by_path).filter(|(_, entry)| !entry.starts_with('$')) {
        let path = without_dots(Path::new(entry));
        let help = match what {
            "the rpath" => "drop it, or make it relative to `$ORIGIN`",
            _ => "give that library a soname, or link it with `-l`",
        };
        let under = |tree: &PathBuf| {
            let spellings = [std::path::absolute(tree).ok(), tree.canonicalize().ok()];
            spellings.iter().flatten().any(|tree| path.starts_with(without_dots(tree)))
        };
        if subject.options.build_trees.iter().any(under) {
            file.fail(RULE.error(format!("{what} `{entry}` points into the build tree")).help(help));
        } else if let Some(suspicion) = suspicion(&path, subject.place.wheel.is_some()) {
            file.remark(RULE.warning(format!("{what} `{entry}` {suspicion}")).help(help));
        }
    }
}

fn suspicion(path: &Path, in_wheel: bool) -> Option<&'static str> {
    let is_build_folder = |part: &str| {
        let word = part.trim_start_matches(['.', '_']).split(['-', '_', '.']).next().unwrap_or_default();
        ["build", "builds", "builddir", "buildroot", "rpmbuild", "bazel", "cmakefiles"].contains(&word)
            || part == ".libs"
    };
    let under = |folders: &[&str]| folders.iter().any(|folder| path.starts_with(folder));
    if path.is_relative() {
        Some("depends on the current folder")
    } else if under(&LIBRARY_DIRS) {
        None
    } else if under(&SCRATCH)
        || path.iter().any(|part| is_build_folder(&part.to_string_lossy().to_lowercase()))
    {
        Some("looks like a build tree")
    } else {
        in_wheel.then_some("points outside the wheel")
    }
}

pub(super) fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir || !plain.pop() {
            plain.push(part);
        }
    }
    plain
}
