//! `cargo xtask lint imports`: no file is in an import cycle, and crates depend only on those below them.
//!
//! A file imports the file that defines an item which it names, through any re-exports. A `mod` line is no import, a
//! `pub use` is one, and what stands under `#[cfg(test)]` does not count.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    fs,
    path::Path,
};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::repository::{Result, files, root};

/// The directories of `crates/`, lowest first.
const LAYOUT: &str = "report target base archive elf wheel reach audit scan toolchain testkit machine gpu-model \
                      recipe build release author wheelhouse doctor cli";

/// More re-exports in a row than this are a loop, which does not compile.
const MAX_REEXPORTS: usize = 16;

/// The segments of a path, such as `crate`, `rules` and `Subject`.
type Segments = Vec<String>;

pub fn check() -> Result {
    let mut faults = Vec::new();
    for manifest in files(&[":(glob)crates/*/Cargo.toml"])? {
        let name = manifest.split('/').nth(1).unwrap_or_default();
        faults.extend(layout_faults(name, &fs::read_to_string(root().join(&manifest))?)?);
    }
    let mut crates = BTreeMap::<String, Vec<_>>::new();
    for file in files(&[":(glob)crates/*/src/**/*.rs", ":(glob)crates/*/tests/it/**/*.rs", "xtask/src/*.rs"])?
    {
        let (directory, name) = ["/src/", "/tests/it/"]
            .iter()
            .find_map(|marker| Some(file.split_at(file.find(marker)? + marker.len())))
            .ok_or_else(|| format!("{file} is in no crate"))?;
        let source = fs::read_to_string(root().join(&file))?;
        crates.entry(directory.to_owned()).or_default().push((name.to_owned(), source));
    }
    for (directory, sources) in &crates {
        let cycles = cycles(sources).map_err(|error| format!("{directory}{error}"))?;
        faults.extend(cycles.iter().map(|cycle| format!("import cycle in {directory}: {cycle}")));
    }
    if faults.is_empty() {
        return Ok(());
    }
    let help =
        "move what both files need into a file of its own; the order of crates is in xtask/src/imports.rs";
    Err(format!("imports break the layout\n{}\nhelp: {help}", faults.join("\n")).into())
}

fn layout_faults(name: &str, manifest: &str) -> Result<Vec<String>> {
    if !LAYOUT.split_whitespace().any(|known| known == name) {
        return Ok(vec![format!("crates/{name} has no place in the order of crates")]);
    }
    let below: Vec<_> = LAYOUT.split_whitespace().take_while(|&known| known != name).collect();
    let manifest: toml::Table = manifest.parse()?;
    let tables =
        ["dependencies", "build-dependencies"].into_iter().filter_map(|key| manifest.get(key)?.as_table());
    let ours = tables.flat_map(toml::Table::keys).filter_map(|package| package.strip_prefix("loongsmith-"));
    let above = ours.filter(|dependency| !below.contains(dependency));
    Ok(above
        .map(|dependency| format!("crates/{name} depends on {dependency}, which is not below it"))
        .collect())
}

/// The shortest cycle through each file of one crate that is in any. `sources` are names under `src/`, with their text.
fn cycles(sources: &[(String, String)]) -> Result<Vec<String>> {
    let mut modules = BTreeMap::new();
    for (name, source) in sources {
        let tokens = source.parse().map_err(|error| format!("{name}: {error}"))?;
        let mut module = Module { file: name, ..Module::default() };
        module.read(tokens, 0);
        // Beside a `lib.rs`, `main.rs` is another crate.
        modules.entry(module_path(name)).or_insert(module);
    }
    let mut graph = Graph::new();
    for (path, module) in &modules {
        let imports = graph.entry(module.file).or_default();
        for used in &module.paths {
            if let Some(file) = defining_file(&modules, path, used, MAX_REEXPORTS)
                && file != module.file
            {
                imports.entry(file).or_insert_with(|| used.join("::"));
            }
        }
    }
    let (mut cycles, mut reported) = (Vec::new(), BTreeSet::new());
    for &file in graph.keys() {
        if !reported.contains(file)
            && let Some(cycle) = shortest_cycle(&graph, file)
        {
            let steps = cycle.windows(2).map(|pair| format!(" -({})-> {}", graph[pair[0]][pair[1]], pair[1]));
            cycles.push(format!("{file}{}", steps.collect::<String>()));
            reported.extend(cycle);
        }
    }
    Ok(cycles)
}

/// For each file, the files that it imports, each with one path that does so.
type Graph<'a> = BTreeMap<&'a str, BTreeMap<&'a str, String>>;

fn shortest_cycle<'a>(graph: &Graph<'a>, start: &'a str) -> Option<Vec<&'a str>> {
    let (mut queue, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(path) = queue.pop_front() {
        for &next in graph[path.last()?].keys() {
            let longer = [&path[..], &[next]].concat();
            if next == start {
                return Some(longer);
            }
            if seen.insert(next) {
                queue.push_back(longer);
            }
        }
    }
    None
}

fn module_path(file: &str) -> Segments {
    let mut path: Segments =
        Path::new(file).with_extension("").iter().map(|part| part.to_string_lossy().into_owned()).collect();
    if ["lib.rs", "main.rs", "mod.rs"].contains(&file) || file.ends_with("/mod.rs") {
        path.pop();
    }
    path
}

/// `None` for a path that names a local item or leaves the crate.
fn defining_file<'a>(
    modules: &BTreeMap<Segments, Module<'a>>,
    from: &[String],
    path: &[String],
    reexports_left: usize,
) -> Option<&'a str> {
    let mut current = from.to_vec();
    for (index, segment) in path.iter().enumerate() {
        match segment.as_str() {
            "crate" => current.clear(),
            "self" => {}
            "super" => current.truncate(current.len().checked_sub(1)?),
            _ => {
                let child = [&current[..], std::slice::from_ref(segment)].concat();
                if modules.contains_key(&child) {
                    current = child;
                } else if let Some(bound) = modules.get(&current)?.bindings.get(segment) {
                    let whole = [bound, &path[index + 1..]].concat();
                    return defining_file(modules, &current, &whole, reexports_left.checked_sub(1)?);
                } else {
                    return (index > 0).then_some(modules[&current].file);
                }
            }
        }
    }
    // The path ends at a module. Only what is then taken from it is an import.
    None
}

#[derive(Default)]
struct Module<'a> {
    file: &'a str,
    /// What each name that a `use` brings in stands for.
    bindings: BTreeMap<String, Segments>,
    /// Every path in the file.
    paths: Vec<Segments>,
}

impl Module<'_> {
    /// Tokens serve better than a syntax tree, which has no paths inside macro calls. `depth` counts inline modules.
    fn read(&mut self, tokens: TokenStream, depth: usize) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut rest = &tokens[..];
        while let [first, after @ ..] = rest {
            rest = match (first, after) {
                (TokenTree::Group(group), _) if is_test_attribute(group) => {
                    let end = after.iter().position(|token| is_punct(token, ';') || is_block(token));
                    &after[end.map_or(0, |end| end + 1)..]
                }
                (TokenTree::Group(group), _) => {
                    self.read(group.stream(), depth);
                    after
                }
                (TokenTree::Ident(word), [_, TokenTree::Group(body), after @ ..]) if word == "mod" => {
                    self.read(body.stream(), depth + 1);
                    after
                }
                (TokenTree::Ident(word), _)
                    if word == "use" && !after.first().is_some_and(|it| is_punct(it, '<')) =>
                {
                    let end = after.iter().position(|token| is_punct(token, ';')).unwrap_or(after.len());
                    self.read_use(&after[..end], Vec::new(), depth);
                    &after[end..]
                }
                (TokenTree::Ident(word), _) => {
                    let (mut path, mut after) = (vec![word.to_string()], after);
                    while let [a, b, TokenTree::Ident(next), further @ ..] = after
                        && is_punct(a, ':')
                        && is_punct(b, ':')
                    {
                        path.push(next.to_string());
                        after = further;
                    }
                    if path.len() > 1 {
                        self.paths.push(relative_to_file(path, depth));
                    }
                    after
                }
                _ => after,
            };
        }
    }

    fn read_use(&mut self, tokens: &[TokenTree], mut path: Segments, depth: usize) {
        let mut alias = None;
        for (index, token) in tokens.iter().enumerate() {
            match token {
                TokenTree::Ident(word) if word == "as" => {
                    alias = tokens.get(index + 1).map(ToString::to_string);
                    break;
                }
                TokenTree::Ident(word) if word == "self" && !path.is_empty() => {}
                TokenTree::Group(group) => {
                    let inner: Vec<_> = group.stream().into_iter().collect();
                    for tree in inner.split(|token| is_punct(token, ',')).filter(|tree| !tree.is_empty()) {
                        self.read_use(tree, path.clone(), depth);
                    }
                    return;
                }
                _ if is_punct(token, ':') => {}
                _ => path.push(token.to_string()),
            }
        }
        let path = relative_to_file(path, depth);
        if let Some(name) = alias.or_else(|| path.last().cloned())
            && name != "*"
        {
            self.bindings.insert(name, path.clone());
        }
        self.paths.push(path);
    }
}

/// In an inline module, the first `super` is still the same file.
fn relative_to_file(mut path: Segments, depth: usize) -> Segments {
    for segment in path.iter_mut().take(depth).take_while(|segment| *segment == "super") {
        "self".clone_into(segment);
    }
    path
}

fn is_punct(token: &TokenTree, wanted: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == wanted)
}

fn is_block(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::Brace)
}

fn is_test_attribute(group: &proc_macro2::Group) -> bool {
    group.delimiter() == Delimiter::Bracket && group.stream().to_string().replace(' ', "") == "cfg(test)"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cycles_in(sources: &[(&str, &str)]) -> Vec<String> {
        let owned: Vec<_> = sources.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect();
        cycles(&owned).unwrap()
    }

    #[test]
    fn a_cycle_is_found_through_reexports_aliases_and_macros() {
        let found = cycles_in(&[
            ("lib.rs", "mod a; mod b; pub use self::{a::A as Renamed, b::c::C};"),
            ("a.rs", "use crate::b::{self}; fn f() { println!(\"{}\", b::c::C); }"),
            ("b/mod.rs", "pub mod c;"),
            ("b/c.rs", "use super::super::Renamed;"),
        ]);
        assert_eq!(found, ["a.rs -(b::c::C)-> b/c.rs -(super::super::Renamed)-> a.rs"]);
    }

    #[test]
    fn a_parent_and_a_child_are_a_cycle_only_if_each_uses_the_other() {
        let child = ("a.rs", "use crate::Shared;");
        assert!(cycles_in(&[("lib.rs", "mod a; pub struct Shared;"), child]).is_empty());
        assert_eq!(cycles_in(&[("lib.rs", "mod a; struct Shared(a::A);"), child]).len(), 1);
        assert_eq!(cycles_in(&[("lib.rs", "mod a; pub use a::A;"), ("a.rs", "use super::*;")]).len(), 1);
    }

    #[test]
    fn tests_comments_and_inline_modules_make_no_cycle() {
        let a = "/// [`crate::Shared`]\n mod inner { use super::A; } #[cfg(test)] mod tests { use crate::Shared; }";
        assert!(cycles_in(&[("lib.rs", "mod a; struct Shared(a::A);"), ("a.rs", a)]).is_empty());
    }

    #[test]
    fn a_crate_may_depend_only_on_those_below_it() {
        let manifest = "[dependencies]\nloongsmith-elf.workspace = true\nloongsmith-toolchain.workspace = true\n\
                        [dev-dependencies]\nloongsmith-testkit.workspace = true";
        let faults = |name| layout_faults(name, manifest).unwrap();
        assert_eq!(faults("audit"), ["crates/audit depends on toolchain, which is not below it"]);
        assert!(faults("machine").is_empty());
        assert_eq!(faults("novel"), ["crates/novel has no place in the order of crates"]);
    }
}
