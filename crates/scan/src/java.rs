//! The dependencies and plugins of Maven and Gradle builds.

use rustc_hash::FxHashMap;

use crate::{
    hit::Lines,
    pattern::{is_name, strings},
    source::Source,
    tree::{Unread, language::Language},
};

/// The parser recurses.
const MAX_XML_DEPTH: usize = 200;

pub struct Artifact {
    pub line: u32,
    /// `GROUP:ARTIFACT`, or the id of a Gradle plugin.
    pub name: String,
    /// Empty if this file does not tell.
    pub version: String,
    pub classifier: String,
}

/// Nothing for a file of another kind.
pub fn artifacts(source: &Source) -> Result<Vec<Artifact>, Unread> {
    match source.file.language {
        Language::Pom => maven(source.text()).ok_or(Unread::Skipped("not a file that Maven can read")),
        Language::Gradle => Ok(gradle(source)),
        _ => Ok(Vec::new()),
    }
}

fn maven(text: &str) -> Option<Vec<Artifact>> {
    let mut depth = 0_usize;
    for tag in text.split('<').skip(1).filter(|tag| !tag.starts_with(['!', '?'])) {
        let is_empty = tag.split('>').next().is_some_and(|inside| inside.ends_with('/'));
        depth = if tag.starts_with('/') { depth.saturating_sub(1) } else { depth + usize::from(!is_empty) };
        if depth > MAX_XML_DEPTH {
            return None;
        }
    }
    let (document, mut lines) = (roxmltree::Document::parse(text).ok()?, Lines::new(text.as_bytes()));
    let is = |node: &roxmltree::Node, name| node.tag_name().name() == name;
    let properties =
        document.descendants().filter(|node| is(node, "properties")).flat_map(|node| node.children());
    let properties: FxHashMap<_, _> =
        properties.filter_map(|node| Some((node.tag_name().name(), node.text()?.trim()))).collect();
    let artifact = |node: roxmltree::Node| {
        let child = |name| node.children().find(|child| is(child, name));
        let value = |name| {
            let text = child(name).and_then(|child| child.text()).unwrap_or_default().trim();
            let property = text.strip_prefix("${").and_then(|rest| properties.get(rest.strip_suffix('}')?));
            property.map_or(text, |value| value).to_owned()
        };
        let line = lines.at(child("classifier").or_else(|| child("version"))?.range().start);
        let name = format!("{}:{}", value("groupId"), value("artifactId"));
        Some(Artifact { line, name, version: value("version"), classifier: value("classifier") })
    };
    let named = document
        .descendants()
        .filter(|node| ["dependency", "plugin", "extension"].iter().any(|name| is(node, name)));
    Some(named.filter_map(artifact).collect())
}

/// Build scripts in Groovy or Kotlin, and version catalogues, in the forms that take one line.
fn gradle(source: &Source) -> Vec<Artifact> {
    let lines = || source.lines(if source.file.name().ends_with(".toml") { "#" } else { "//" });
    let variable = |(_, line): (u32, &str)| {
        let (name, value) = line.split_once('=')?;
        let name = name.trim_end().rsplit([' ', '.']).next()?;
        value
            .trim()
            .starts_with(['"', '\''])
            .then(|| Some((name.to_owned(), strings(value).next()?.to_owned())))?
    };
    let variables: FxHashMap<_, _> =
        lines().filter_map(variable).filter(|(_, value)| !value.contains(':')).collect();
    let artifact = |(line, text): (u32, &str)| {
        let parts = Vec::from_iter(strings(text).take(5).flat_map(|string| string.split(':')));
        let is_plugin = text.starts_with("id") || text.contains("{ id");
        let (name, rest) = match &parts[..] {
            [id, rest @ ..] if is_plugin => ((*id).to_owned(), rest),
            [group, name, rest @ ..] => (format!("{group}:{name}"), rest),
            _ => return None,
        };
        let version = rest.first()?.trim_matches(|c| !is_name(c));
        let version = variables.get(version).map_or(version, String::as_str).to_owned();
        Some(Artifact {
            line,
            name,
            version,
            classifier: rest.get(1).copied().unwrap_or_default().to_owned(),
        })
    };
    lines().filter_map(artifact).collect()
}
