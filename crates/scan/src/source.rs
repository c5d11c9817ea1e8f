//! One file, as a rule's own check sees it.

use std::{borrow::Cow, cell::OnceCell, sync::OnceLock};

use loongsmith_target::{GlibcVersion, Libc, System};

use crate::{
    hit::{FaultKind, Hit},
    tree::{File, FileId, SourceTree, Unread, language::Language},
    truth::Truth,
};

/// A check that is given every file that scan reads. Its error is listed as not checked.
///
/// A hit in C, C++ or assembly is dropped later if `#if` or the build keeps LoongArch from its line.
pub type Check = fn(&Source, &mut Vec<Hit>) -> Result<(), Unread>;

/// The system that the scan is for.
pub struct Target {
    pub system: Option<System>,
    pub glibc: Option<GlibcVersion>,
    names_musl: OnceLock<bool>,
}

impl Target {
    pub fn new(system: Option<System>, glibc: Option<GlibcVersion>) -> Self {
        let glibc = system.and_then(System::glibc).map(|least| glibc.unwrap_or(least));
        Self { system, glibc, names_musl: OnceLock::new() }
    }

    /// Without a system, whether the tree's own settings build for LoongArch with musl.
    pub fn is_musl(&self, tree: &SourceTree) -> bool {
        let names_musl = || {
            let mut settings =
                (0..tree.files.len()).filter(|id| tree.files[*id].language == Language::Settings);
            settings.any(|id| tree.text(id).contains("loongarch64-unknown-linux-musl"))
        };
        self.system
            .map_or_else(|| *self.names_musl.get_or_init(names_musl), |system| system.libc() == Libc::Musl)
    }
}

pub struct Source<'a> {
    pub tree: &'a SourceTree,
    pub target: &'a Target,
    pub id: FileId,
    pub file: &'a File,
    /// Without a byte order mark.
    pub bytes: &'a [u8],
    /// Decoded only for the files that some check reads as lines.
    text: OnceCell<Cow<'a, str>>,
}

impl<'a> Source<'a> {
    pub fn new(tree: &'a SourceTree, target: &'a Target, id: FileId, bytes: &'a [u8]) -> Self {
        Self { tree, target, id, file: &tree.files[id], bytes, text: OnceCell::new() }
    }

    pub fn text(&self) -> &str {
        self.text.get_or_init(|| String::from_utf8_lossy(self.bytes))
    }

    /// The numbered lines, trimmed, and without a comment that starts with `sign`.
    pub fn lines(&self, sign: &'static str) -> impl Iterator<Item = (u32, &str)> {
        (1..).zip(self.text().lines().map(move |line| {
            let comment =
                line.match_indices(sign).find(|(at, _)| *at == 0 || line[..*at].ends_with([' ', '\t']));
            line[..comment.map_or(line.len(), |(at, _)| at)].trim()
        }))
    }

    /// For a file of settings that names LoongArch, each word with its line's number and text.
    pub fn loongarch_settings(&self) -> Vec<(u32, &str, &str)> {
        if self.file.language != Language::Settings
            || !self.lines("#").any(|(_, line)| line.contains("loong"))
        {
            return Vec::new();
        }
        self.lines("#").flat_map(|(number, line)| words(line).map(move |word| (number, line, word))).collect()
    }

    pub fn is_vendored(&self) -> bool {
        self.file.dir().split('/').any(|part| part == "vendor")
    }

    /// A hit that a build gets to, as far as this file shows.
    pub fn hit(&self, kind: &'static FaultKind, line: u32, subject: impl Into<String>) -> Hit {
        kind.at(self.id, line, subject, Truth::Yes)
    }
}

/// The words of a line of YAML or TOML.
pub fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| c.is_whitespace() || "\"'[],".contains(c))
}
