//! Repositories that the driver writes in place of those that Bazel would fetch.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
    sync::LazyLock,
};

use loongsmith_base::{Result, files, tree};
use loongsmith_recipe::Name;
use loongsmith_report::Problem;
use regex::Regex;

use crate::python::wheels::is_wheel;

const WHEEL: &str = include_str!("wheel.bazel");
const MACRO: &str = include_str!("macro.bazel");
const HEADING: &str =
    "# Written by loongsmith: each target that the workspace mentions, with nothing in it.\n";
const MAX_BUILD_FILE_SIZE: u64 = 64 << 20;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static LABEL: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"["']@@?([\w.-]+)(?://([\w./+-]*)(?::([\w./+=,@~-]+))?)?["']"#));
static LOAD: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"\bload\(\s*["']@@?([\w.-]+)//([\w./+-]*):([\w./+-]+)["']([^)]*)\)"#));
static SYMBOL: LazyLock<Regex> = LazyLock::new(|| pattern(r#"["']([A-Za-z_]\w*)["']"#));

/// What a workspace asks of one package of another repository.
#[derive(Debug, Default, PartialEq)]
struct Package {
    targets: BTreeSet<String>,
    /// The symbols that are loaded from each `.bzl` file.
    files: BTreeMap<String, BTreeSet<String>>,
}

/// By repository, and then by package.
#[derive(Default)]
struct Mentions(BTreeMap<String, BTreeMap<String, Package>>);

impl Mentions {
    fn package(&mut self, repository: &str, package: &str) -> &mut Package {
        self.0.entry(repository.to_owned()).or_default().entry(package.to_owned()).or_default()
    }

    fn add(&mut self, text: &str) {
        for (_, [repository, package, file, symbols]) in LOAD.captures_iter(text).map(|load| load.extract()) {
            let symbols = SYMBOL.captures_iter(symbols).map(|symbol| symbol[1].to_owned());
            self.package(repository, package).files.entry(file.to_owned()).or_default().extend(symbols);
        }
        for label in LABEL.captures_iter(text) {
            let (repository, package) = (&label[1], label.get(2).map(|package| package.as_str()));
            let implied =
                package.map_or(repository, |package| package.rsplit('/').next().unwrap_or_default());
            let name = label.get(3).map_or(implied, |name| name.as_str());
            // A target may not have the name of a file of the stub. The last two are of `visibility`.
            if !name.ends_with(".bzl")
                && !["", "...", "BUILD", "BUILD.bazel", "WORKSPACE", "__pkg__", "__subpackages__"]
                    .contains(&name)
            {
                self.package(repository, package.unwrap_or_default()).targets.insert(name.to_owned());
            }
        }
    }

    fn of_tree(tree: &Path) -> Result<Self> {
        let mut mentions = Self::default();
        for entry in walkdir::WalkDir::new(tree).into_iter().flatten() {
            let name = entry.file_name().to_string_lossy();
            let is_starlark =
                name == "WORKSPACE" || ["BUILD", ".bazel", ".bzl"].iter().any(|end| name.ends_with(end));
            if is_starlark && entry.file_type().is_file() {
                mentions.add(&files::read_lossy(entry.path(), MAX_BUILD_FILE_SIZE)?);
            }
        }
        Ok(mentions)
    }
}

/// Writes a repository in `dir` for each of `stubs`. It has what `tree` mentions of it, and links the stub's options.
pub fn write_libraries(dir: &Path, tree: &Path, stubs: &BTreeMap<Name, Vec<String>>) -> Result<()> {
    if stubs.is_empty() {
        return Ok(());
    }
    let mut mentions = Mentions::of_tree(tree)?;
    for (name, link_options) in stubs {
        let (top, link_options) = (dir.join(name), serde_json::json!(link_options));
        files::write(&top.join("WORKSPACE"), "")?;
        for (path, package) in mentions.0.remove(&**name).unwrap_or_default() {
            let libraries = package.targets.iter().map(|target| {
                format!("cc_library(name = {target:?}, linkopts = {link_options}, visibility = [\"//visibility:public\"])\n")
            });
            let load = "load(\"@rules_cc//cc:defs.bzl\", \"cc_library\")\n";
            files::write(
                &tree::inside(&top, Path::new(&path).join("BUILD.bazel"))?,
                format!("{HEADING}{load}{}", String::from_iter(libraries)),
            )?;
            for (file, symbols) in package.files {
                let macros = String::from_iter(symbols.iter().map(|symbol| format!("{symbol} = _empty\n")));
                files::write(
                    &tree::inside(&top, Path::new(&path).join(file))?,
                    format!("{MACRO}\n{macros}"),
                )?;
            }
        }
    }
    Ok(())
}

/// Writes a repository as rules_python makes it of a wheel. Without a `prefix` that has the wheel, it is empty.
pub fn write_wheel(dir: &Path, prefix: Option<&Path>) -> Result<()> {
    files::write(&dir.join("WORKSPACE"), "")?;
    let mut project = "no".to_owned();
    if let Some(prefix) = prefix {
        let paths = fs_err::read_dir(prefix)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        let wheels: Vec<_> = paths.iter().filter(|path| is_wheel(path)).collect();
        let [wheel] = wheels[..] else {
            return Err(Problem::new(format!(
                "`{}` has {} wheels, and a repository takes one",
                prefix.display(),
                wheels.len()
            ))
            .help("name a port that makes one wheel under `wheels` in port.toml"));
        };
        let name = wheel.file_name().unwrap_or_default().to_string_lossy();
        loongsmith_archive::unpack(wheel, &name, &dir.join("site-packages"), 0)?;
        fs_err::copy(wheel, dir.join(&*name))?;
        project = name.split('-').next().unwrap_or_default().to_lowercase();
    }
    Ok(files::write(&dir.join("BUILD.bazel"), WHEEL.replace("@PROJECT@", &project))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stub_has_each_label_and_symbol_in_any_spelling() {
        let (tree, out) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let text = "load(\r\n  '@a-b//x:defs.bzl',\r\n  'one', mine = \"two\",\r\n)\r\n\
                    deps = ['@a-b', '@a-b//x/y', \"@@a-b//x:z\", '@a-b//x:BUILD', '@other//:o', '@a-b//x:%s']";
        files::write(&tree.path().join("deep/lib.BUILD"), text).unwrap();
        let stubs = [(Name::try_from("a-b".to_owned()).unwrap(), vec!["-lab".to_owned()])].into();
        write_libraries(out.path(), tree.path(), &stubs).unwrap();

        let read = |path: &str| fs_err::read_to_string(out.path().join("a-b").join(path)).unwrap();
        for (package, name) in [("", "a-b"), ("x/y/", "y"), ("x/", "z")] {
            let build = read(&format!("{package}BUILD.bazel"));
            assert_eq!(build.matches("cc_library(").count(), 1, "{build}");
            assert!(build.contains(&format!("name = \"{name}\", linkopts = [\"-lab\"]")), "{build}");
        }
        assert!(read("x/defs.bzl").ends_with("one = _empty\ntwo = _empty\n"));
        assert!(!out.path().join("other").exists());
    }

    #[test]
    fn a_label_cannot_lead_out_of_its_stub() {
        let (tree, out) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        files::write(&tree.path().join("BUILD"), "'@a//../../x:y'").unwrap();
        let stubs = [(Name::try_from("a".to_owned()).unwrap(), Vec::new())].into();
        assert!(write_libraries(&out.path().join("stubs"), tree.path(), &stubs).is_err());
        assert!(!out.path().join("x").exists());
    }
}
