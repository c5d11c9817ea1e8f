//! Source archives, which are read into memory and never unpacked.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Read},
    path::Path,
};

use loongsmith_archive::{EntryKind, read};
use loongsmith_base::{glob::Excludes, text};

use crate::tree::{
    Content, File, MAX_FILE, SourceTree, Unread, VERSION_CONTROL,
    language::Language,
    path::{dir, name},
};

const MAX_SOURCE: u64 = 4 << 30;

struct Link {
    path: String,
    /// From the top of the archive.
    target: String,
    is_symbolic: bool,
}

struct Unpacker<'a> {
    tree: &'a mut SourceTree,
    excludes: &'a Excludes,
    held: u64,
    /// The first part of every member's path, with its `/` if it has one.
    tops: BTreeSet<String>,
    links: Vec<Link>,
}

impl SourceTree {
    pub(super) fn unpack(&mut self, path: &Path, shown: &str, excludes: &Excludes) -> io::Result<()> {
        let mut unpacker =
            Unpacker { tree: self, excludes, held: 0, tops: BTreeSet::new(), links: Vec::new() };
        read(path, shown, &mut |entry| {
            if matches!(entry.kind, EntryKind::Directory) {
                return Ok(());
            }
            let Some(path) = unpacker.admit(&text::escaped(entry.name))? else { return Ok(()) };
            match entry.kind {
                EntryKind::File(reader) => unpacker.add_file(path, reader),
                EntryKind::Symlink(target) => unpacker.add_link(path, target, true),
                EntryKind::HardLink(target) => unpacker.add_link(path, target, false),
                EntryKind::Unreadable(error) => Err(error.in_member(entry.name).into()),
                EntryKind::Directory => Ok(()),
            }
        })?;
        unpacker.follow_links()?;
        unpacker.drop_top_directory();
        Ok(())
    }
}

/// Without `.`, `..` and empty parts.
fn tidy(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

impl Unpacker<'_> {
    fn hold(&mut self, bytes: usize) -> io::Result<()> {
        self.held += bytes as u64;
        if self.held > MAX_SOURCE {
            return Err(io::Error::other("it has more than 4 GiB of source; unpack it first"));
        }
        Ok(())
    }

    /// The member's path, unless it is left out.
    fn admit(&mut self, name: &str) -> io::Result<Option<String>> {
        self.hold(name.len())?;
        let path = tidy(name);
        if path.split('/').any(|part| VERSION_CONTROL.contains(&part) || part.starts_with("._")) {
            return Ok(None);
        }
        self.tops.extend(path.split_inclusive('/').next().map(str::to_owned));
        Ok((!self.tree.leaves_out(&path, self.excludes)).then_some(path))
    }

    fn add_file(&mut self, path: String, reader: &mut dyn Read) -> io::Result<()> {
        let mut bytes = Vec::new();
        reader.take(64).read_to_end(&mut bytes)?;
        let Some(language) = Language::of(&path, || bytes.clone()) else {
            self.tree.note_other(path);
            return Ok(());
        };
        reader.take(MAX_FILE).read_to_end(&mut bytes)?;
        self.hold(bytes.len())?;
        self.tree.files.push(File { path, language, content: Content::Memory(bytes), is_link: false });
        Ok(())
    }

    fn add_link(&mut self, path: String, target: &[u8], is_symbolic: bool) -> io::Result<()> {
        let target = tidy(&[if is_symbolic { dir(&path) } else { "" }, &text::escaped(target)].concat());
        self.links.push(Link { path, target, is_symbolic });
        self.hold(self.links.last().map_or(0, |link| link.target.len()))
    }

    /// A link to a source file is scanned as a copy of it. One that may hide source is listed.
    fn follow_links(&mut self) -> io::Result<()> {
        let links = std::mem::take(&mut self.links);
        if links.is_empty() {
            return Ok(());
        }
        let files = self.tree.files.iter().enumerate();
        let places: BTreeMap<_, _> = files.map(|(id, file)| (file.path.clone(), id)).collect();
        for Link { path, target, is_symbolic } in links {
            let directory = format!("{target}/");
            if let Some(Content::Memory(bytes)) = places.get(&target).map(|id| &self.tree.files[*id].content)
            {
                let Some(language) = Language::of(&path, || bytes[..bytes.len().min(64)].to_vec()) else {
                    continue;
                };
                let (size, content) = (bytes.len(), Content::Memory(bytes.clone()));
                self.tree.files.push(File { path, language, content, is_link: is_symbolic });
                self.hold(size)?;
            } else if Language::named(name(&path)).is_some() {
                self.tree.unread.push((path, Unread::Skipped("a link to no source file of the archive")));
            } else if places
                .range(directory.clone()..)
                .next()
                .is_some_and(|(path, _)| path.starts_with(&directory))
            {
                self.tree.unread.push((path, Unread::Skipped("a link to a directory")));
            }
        }
        Ok(())
    }

    /// A name such as `demo-1.0-x86_64/` says nothing about the files, and is no part of a patch's paths.
    fn drop_top_directory(self) {
        let Some(top) = self.tops.first().filter(|top| self.tops.len() == 1 && top.ends_with('/')) else {
            return;
        };
        let SourceTree { files, unread, prefix, .. } = self.tree;
        let paths =
            files.iter_mut().map(|file| &mut file.path).chain(unread.iter_mut().map(|(path, _)| path));
        paths.for_each(|path| path.replace_range(..top.len(), ""));
        *prefix += top;
    }
}
