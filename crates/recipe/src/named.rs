//! Which files of a port's directory belong to the port: those that its recipe names, and those that they name in turn.
//!
//! Steps, checks and releases all get this one set, so whatever a build could read is there for a rebuild.

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
};

use globset::GlobBuilder;
use loongsmith_base::{
    Result,
    tree::{Content, Tree},
};

use crate::{format::Recipe, stray::Strays};

/// A larger file is data, and names nothing.
const MAX_SCRIPT_SIZE: usize = 1 << 20;
/// How sh, bash, Python, CMake and make spell the directory of the file that is being run.
const OWN_DIRECTORY: [&str; 7] =
    ["$0\")", "$0)", "${0%/*}", "BASH_SOURCE", "__file__", "CMAKE_CURRENT_LIST_DIR", "MAKEFILE_LIST"];

/// Whether a source's or a port's file is a licence text, going by its name.
pub fn is_licence(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let is_code = [".c", ".cc", ".cpp", ".h", ".go", ".py", ".rs", ".sh", ".js", ".cmake"]
        .iter()
        .any(|ending| name.ends_with(ending));
    let is_named = ["licence", "license", "copying", "copyright", "notice", "unlicense"]
        .iter()
        .any(|start| name.starts_with(start));
    // The key to a commercial program is called a licence too.
    let secret_words = ["dat", "env", "key", "keys", "lic", "password", "pem", "secret", "serial", "token"];
    let is_key = name.split(|c: char| !c.is_alphanumeric()).any(|word| secret_words.contains(&word));
    !is_code && !is_key && (is_named || path.starts_with("LICENSES"))
}

/// The part of `all` that belongs to the port. `text` is that of its recipe, whose file is `recipe_name`.
pub fn select(all: &Tree, recipe: &Recipe, recipe_name: &Path, text: &str, strays: &Strays) -> Result<Tree> {
    let top = Path::new("");
    let mut search =
        Search { all, strays, found: BTreeSet::from([recipe_name.to_owned()]), unread: Vec::new() };
    let patches = recipe.patches.iter().filter_map(|patch| patch.get_ref().file.as_deref());
    let patches: BTreeSet<_> = patches.map(Path::new).collect();
    for path in all.0.keys() {
        let is_listed = patches.contains(&**path) || recipe.files.iter().any(|pattern| pattern.matches(path));
        let is_own_licence = recipe.licence_files.iter().any(|pattern| pattern.matches(path))
            || (is_licence(path) && (path.parent() == Some(top) || recipe.sources.is_empty()));
        if is_listed || (is_own_licence && !strays.contains(path, top)) {
            search.add(path);
        }
    }
    for (_, script) in strings(text) {
        search.follow(&script, "PORT_DIR", top);
    }
    while let Some(path) = search.unread.pop() {
        let dir = path.parent().unwrap_or(top);
        if let Some(Content::Link(target)) = all.0.get(&path) {
            search.add_tree(&without_dots(&dir.join(target)));
        }
        let Some(bytes) = all.file(&path)?.filter(|bytes| bytes.len() <= MAX_SCRIPT_SIZE) else {
            continue;
        };
        let script = String::from_utf8_lossy(&bytes);
        search.follow(&script, "PORT_DIR", top);
        // The other paths in a patch are the source's.
        if !patches.contains(&*path) {
            for spelling in OWN_DIRECTORY {
                search.follow(&script, spelling, dir);
            }
            search.add_neighbours(&script, dir);
        }
    }
    Ok(all.filtered(|path| search.found.contains(path)))
}

/// Each string in a recipe, with the key that it stands under.
pub fn strings(recipe: &str) -> Vec<(String, String)> {
    let mut values = vec![(String::new(), toml::Value::Table(recipe.parse().unwrap_or_default()))];
    let mut strings = Vec::new();
    while let Some((key, value)) = values.pop() {
        match value {
            toml::Value::String(text) => strings.push((key, text)),
            toml::Value::Array(items) => values.extend(items.into_iter().map(|item| (key.clone(), item))),
            toml::Value::Table(table) => values.extend(table),
            _ => {}
        }
    }
    strings
}

struct Search<'a> {
    all: &'a Tree,
    strays: &'a Strays,
    found: BTreeSet<PathBuf>,
    unread: Vec<PathBuf>,
}

impl Search<'_> {
    fn add(&mut self, path: &Path) {
        let is_file = matches!(self.all.0.get(path), Some(Content::File { .. } | Content::Link(_)));
        if is_file && self.found.insert(path.to_owned()) {
            self.unread.push(path.to_owned());
        }
    }

    /// Adds a file, a link on the way to it, or all of a directory that is not stray.
    fn add_tree(&mut self, named: &Path) {
        for path in self.all.0.keys() {
            if named.starts_with(path) || (path.starts_with(named) && !self.strays.contains(path, named)) {
                self.add(path);
            }
        }
    }

    /// Adds what follows each `anchor` in the script, which stands for `dir`.
    fn follow(&mut self, script: &str, anchor: &str, dir: &Path) {
        for rest in code(script).flat_map(|line| line.split(anchor).skip(1)) {
            let rest = rest.replace(['"', '\'', '\\'], "");
            let Some(rest) = rest.trim_start_matches(['}', ')']).strip_prefix('/') else {
                self.add_tree(dir);
                continue;
            };
            // Which of these ends the path depends on the quoting, so the longest that exists wins.
            let ends = rest.match_indices(|c: char| c.is_whitespace() || ";|&<>()`,:".contains(c));
            let ends: Vec<_> = ends.map(|(at, _)| at).chain([rest.len()]).collect();
            let exists = |named: &PathBuf| self.all.0.keys().any(|path| path.starts_with(named));
            match ends.iter().rev().map(|end| without_dots(&dir.join(&rest[..*end]))).find(exists) {
                Some(named) => self.add_tree(&named),
                None => self.add_matches(&without_dots(&dir.join(&rest[..ends[0]]))),
            }
        }
    }

    /// Adds what a path with wildcards or variables may stand for.
    fn add_matches(&mut self, word: &Path) {
        let text = word.to_string_lossy();
        let Some(first_wild) = text.find(['*', '?', '[', '$', '{']) else { return self.add_tree(word) };
        let named = Path::new(text[..first_wild].rsplit_once('/').map_or("", |(dir, _)| dir));
        let variable = text.find(['$', '{']);
        // The word may have been cut at a comma in braces, and then its end says nothing.
        let is_whole = text.matches('{').count() == text.matches('}').count();
        let extension = word.extension().and_then(|it| it.to_str());
        let extension = extension.filter(|it| is_whole && it.chars().all(char::is_alphanumeric));
        let pattern = match (variable, extension) {
            (Some(at), Some(extension)) => format!("{}*.{extension}", text[..at].trim_end_matches('*')),
            (Some(at), None) => format!("{}*", text[..at].trim_end_matches('*')),
            (None, _) => text.to_string(),
        };
        let Ok(glob) = GlobBuilder::new(&pattern).literal_separator(variable.is_none()).build() else {
            return self.add_tree(named);
        };
        let glob = glob.compile_matcher();
        for path in self.all.0.keys() {
            if path.ancestors().any(|part| glob.is_match(part)) && !self.strays.contains(path, named) {
                self.add(path);
            }
        }
    }

    /// Adds the files that the script names relative to itself, as `#include` and `import` do.
    fn add_neighbours(&mut self, script: &str, dir: &Path) {
        for line in code(script) {
            let words = line.split(|c: char| !c.is_alphanumeric() && !"._-+/".contains(c));
            for word in words.filter(|word| !word.is_empty()) {
                let path = without_dots(&dir.join(word));
                if self.all.0.contains_key(&path) && !self.strays.contains(&path, dir) {
                    self.add(&path);
                }
                if line.starts_with("import ") || line.starts_with("from ") {
                    let Some(module) = word.split('.').find(|part| !part.is_empty()) else { continue };
                    self.add(&dir.join(format!("{module}.py")));
                    self.add(&dir.join("conftest.py"));
                    self.add_tree(&dir.join(module));
                }
            }
        }
    }
}

/// The lines that are not comments.
fn code(script: &str) -> impl Iterator<Item = &str> {
    let is_comment = |line: &str| ["# ", "//", "/* "].iter().any(|start| line.starts_with(start));
    script.lines().map(str::trim).filter(move |line| !is_comment(line))
}

fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if plain.file_name().is_some() => {
                plain.pop();
            }
            _ => plain.push(part),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{document::Document, validate::parse};

    const RECIPE: &str = "port.toml";

    /// The files, apart from the recipe, that belong to a port with this script.
    fn named(script: &str, files: &[(&str, &'static str)]) -> String {
        let text = format!(
            "format = 1\nname = 'p'\nversion = '1'\nlicence = 'MIT'\nfiles = ['.listed']\n# $PORT_DIR/other\n\
             [[step]]\ndriver = 'script'\nrun = '''{script}\n'''"
        );
        let others = ["other", ".env", "d/.env", "d/a.c~"].map(|name| (name, ""));
        let files = files
            .iter()
            .chain(&others)
            .map(|(name, text)| (name.into(), Content::embedded(text.as_bytes(), false)));
        let recipe = parse(&Document::new(&text, RECIPE)).unwrap();
        let tree =
            select(&Tree(files.collect()), &recipe, RECIPE.as_ref(), &text, &Strays::default()).unwrap();
        tree.0.keys().map(|path| path.to_str().unwrap()).collect::<Vec<_>>().join("|")
    }

    #[test]
    fn each_way_of_naming_a_file_brings_it_and_no_other() {
        let files = ["d/a.c", "d/b.h", "我 的.txt"].map(|name| (name, ""));
        for (script, expected) in [
            ("true", ""),
            ("$CC $PORT_DIR/d/a.c -o other", "d/a.c"),
            ("cat \"${PORT_DIR}/我 的.txt\" >x", "我 的.txt"),
            ("cp -r \"$PORT_DIR\"/d/ .", "d/a.c|d/b.h"),
            ("cat $PORT_DIR/d/*.h", "d/b.h"),
            ("cat \"$PORT_DIR/d/${name}.c\"", "d/a.c"),
            ("cat $PORT_DIR/d/{a.c,b.h}", "d/a.c|d/b.h"),
            (". $PORT_DIR/.env", ".env"),
            ("cat $PORT_DIR/../other", ""),
            ("cd $PORT_DIR", "d/a.c|d/b.h|other|我 的.txt"),
        ] {
            assert_eq!(named(script, &files), expected, "{script}");
        }
        assert_eq!(named("true", &[(".listed", ""), ("LICENSE", "")]), ".listed|LICENSE");
    }

    #[test]
    fn a_licence_key_is_no_licence_text() {
        for name in ["LICENSE", "COPYING.LESSER", "a/licence-MIT.txt", "LICENSES/MIT.txt"] {
            assert!(is_licence(name.as_ref()), "{name}");
        }
        for name in ["license.key", "license_server_password.txt", "LICENSE.DAT", "license.py"] {
            assert!(!is_licence(name.as_ref()), "{name}");
        }
    }

    #[test]
    fn a_named_file_names_others() {
        let files = [
            ("a.sh", "# not other\r\n. \"$(dirname \"$0\")/b.sh\"\r\n"),
            ("b.sh", "python3 $PORT_DIR/d/c.py; $CC $PORT_DIR/d/e.c"),
            ("d/c.py", "import helper"),
            ("d/e.c", "#include \"../f.h\""),
            ("d/helper.py", ""),
            ("d/unused.py", ""),
            ("f.h", ""),
        ];
        assert_eq!(named("sh $PORT_DIR/a.sh", &files), "a.sh|b.sh|d/c.py|d/e.c|d/helper.py|f.h");
    }
}
