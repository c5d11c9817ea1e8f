use std::path::{Component, Path, PathBuf};

use loongsmith_report::Rule;
use loongsmith_target::LIBRARY_DIRS;

use crate::{file_report::FileReport, input::error::ReadError, subject::Subject};

pub const RULE: Rule = Rule {
    id: "rpath",
    summary: "A library search path that points into a build tree.",
    docs: "
Such a file works where it was built and nowhere else, and whoever can make that directory on the target chooses its libraries.
`DT_RPATH`, `DT_RUNPATH` and needed libraries named by path are all checked.

**Fails** for a directory under a `--build-tree`; `build` names its own. **A warning** for one that only looks like it: under `/tmp`,
`/var/tmp`, `/home` or `/root`, with a part such as `build` or `bazel-out`, relative to the current directory, or, in a wheel, anywhere
outside the wheel and the system's library directories.
",
};

const SCRATCH: [&str; 7] = ["/tmp", "/var/tmp", "/home", "/root", "/work", "/workspace", "/usr/src"];

pub fn check(subject: &Subject, file: &mut FileReport) -> Result<(), ReadError> {
    let dynamic = &subject.elf.dynamic;
    let rpath = dynamic
        .search_path
        .iter()
        .map(|entry| ("the rpath", entry, "drop it, or make it relative to `$ORIGIN`"));
    let by_path = dynamic.needed.iter().filter(|name| name.contains('/'));
    let by_path =
        by_path.map(|name| ("the needed library", name, "give that library a soname, or link it with `-l`"));
    for (what, entry, help) in rpath.chain(by_path).filter(|(_, entry, _)| !entry.starts_with('$')) {
        let path = without_dots(Path::new(entry));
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
    Ok(())
}

fn suspicion(path: &Path, in_wheel: bool) -> Option<&'static str> {
    let is_build_directory = |part: &str| {
        let word = part.trim_start_matches(['.', '_']).split(['-', '_', '.']).next().unwrap_or_default();
        ["build", "builds", "builddir", "buildroot", "rpmbuild", "bazel", "cmakefiles"].contains(&word)
            || part == ".libs"
    };
    let under = |directories: &[&str]| directories.iter().any(|directory| path.starts_with(directory));
    if path.is_relative() {
        Some("depends on the current directory")
    } else if under(&LIBRARY_DIRS) {
        None
    } else if under(&SCRATCH)
        || path.iter().any(|part| is_build_directory(&part.to_string_lossy().to_lowercase()))
    {
        Some("looks like a build tree")
    } else {
        in_wheel.then_some("points outside the wheel")
    }
}

pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir || !plain.pop() {
            plain.push(part);
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_that_look_like_a_build_are_suspected_outside_a_wheel() {
        let suspected = |path: &str, in_wheel| suspicion(&without_dots(path.as_ref()), in_wheel).is_some();
        assert!(
            suspected("lib", false)
                && suspected("/usr/lib/../../tmp/x", false)
                && suspected("/opt/Build-1/lib", false)
        );
        assert!(
            !suspected("/usr/lib/build", true)
                && !suspected("/opt/demo/lib", false)
                && suspected("/opt/demo/lib", true)
        );
    }
}
