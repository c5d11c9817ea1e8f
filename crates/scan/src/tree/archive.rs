//! Source archives, which are read into memory and never unpacked.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use super::{Content, File, Language, MAX_FILE, Tree, Unread, VERSION_CONTROL, dir, name, text_of_name};
use crate::{Options, compressed};

const MAX_SOURCE: u64 = 4 << 30;
const MAX_UNPACKED: u64 = 16 << 30;
const MAX_MEMBERS: usize = 2_000_000;

struct Link {
    path: String,
    /// From the top of the archive.
    target: String,
    is_symbolic: bool,
}

struct Unpacker<'a> {
    tree: &'a mut Tree,
    options: &'a Options,
    held: u64,
    members: usize,
    /// The first part of every member's path, with its `/` if it has one.
    tops: BTreeSet<String>,
    links: Vec<Link>,
}

impl Tree {
    pub(super) fn unpack(&mut self, path: &Path, options: &Options) -> io::Result<()> {
        let mut packed = BufReader::new(fs::File::open(path)?);
        let mut unpacker =
            Unpacker { tree: self, options, held: 0, members: 0, tops: BTreeSet::new(), links: Vec::new() };
        match packed.fill_buf()? {
            [] => Err(io::Error::other("it is empty")),
            [b'P', b'K', ..] => unpacker.zip(packed),
            _ => unpacker.tar(compressed::plain(packed)?),
        }?;
        unpacker.follow_links()?;
        unpacker.drop_top_folder();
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
    fn zip(&mut self, packed: BufReader<fs::File>) -> io::Result<()> {
        let mut zip = zip::ZipArchive::new(packed)?;
        for index in 0..zip.len() {
            let mut member = zip.by_index(index)?;
            // In GBK, the second byte of a character may be a backslash.
            let name = str::from_utf8(member.name_raw())
                .map_or_else(|_| text_of_name(member.name_raw()), |name| name.replace('\\', "/"));
            if member.is_symlink() {
                let mut target = Vec::new();
                member.take(4096).read_to_end(&mut target)?;
                self.add_link(&name, &target, true)?;
            } else if member.is_file() {
                self.add_file(&name, &mut member)?;
            }
        }
        Ok(())
    }

    fn tar(&mut self, plain: impl Read) -> io::Result<()> {
        let cut_short = || io::Error::other("the archive is cut short, or unpacks to more than 16 GiB");
        let mut tar = tar::Archive::new(plain.take(MAX_UNPACKED));
        for (index, entry) in tar.entries()?.enumerate() {
            let mut entry = entry.map_err(|error| match (index, error.kind()) {
                (_, io::ErrorKind::UnexpectedEof) => cut_short(),
                (0, _) => {
                    io::Error::other("it is no tar or zip archive, and its name is not that of a source file")
                }
                _ => error,
            })?;
            let (kind, name) = (entry.header().entry_type(), text_of_name(&entry.path_bytes()));
            if kind.is_symlink() || kind.is_hard_link() {
                self.add_link(&name, &entry.link_name_bytes().unwrap_or_default(), kind.is_symlink())?;
            } else if kind.is_file() || kind.is_gnu_sparse() {
                self.add_file(&name, &mut entry)?;
            }
        }
        // The `tar` crate takes a cut between two members for the end. A checksum comes after the end.
        let mut rest = tar.into_inner();
        rest.read_exact(&mut [0; 512]).map_err(|_| cut_short())?;
        io::copy(&mut rest, &mut io::sink())?;
        if rest.limit() == 0 { Err(cut_short()) } else { Ok(()) }
    }

    fn count(&mut self, members: usize, bytes: usize) -> io::Result<()> {
        self.members += members;
        self.held += bytes as u64;
        if self.held > MAX_SOURCE || self.members > MAX_MEMBERS {
            return Err(io::Error::other(
                "it has more than 4 GiB of source or 2 million files; unpack it first",
            ));
        }
        Ok(())
    }

    /// The member's path, unless it is left out.
    fn admit(&mut self, name: &str) -> io::Result<Option<String>> {
        self.count(1, name.len())?;
        let path = tidy(name);
        if path.split('/').any(|part| VERSION_CONTROL.contains(&part) || part.starts_with("._")) {
            return Ok(None);
        }
        self.tops.extend(path.split_inclusive('/').next().map(str::to_owned));
        Ok((!self.tree.leaves_out(&path, self.options)).then_some(path))
    }

    fn add_file(&mut self, name: &str, reader: &mut dyn Read) -> io::Result<()> {
        let Some(path) = self.admit(name)? else { return Ok(()) };
        let mut bytes = Vec::new();
        reader.take(64).read_to_end(&mut bytes)?;
        let Some(language) = Language::of(&path, || bytes.clone()) else {
            self.tree.note_other(path);
            return Ok(());
        };
        reader.take(MAX_FILE).read_to_end(&mut bytes)?;
        self.count(0, bytes.len())?;
        self.tree.files.push(File { path, language, content: Content::Memory(bytes), is_link: false });
        Ok(())
    }

    fn add_link(&mut self, name: &str, target: &[u8], is_symbolic: bool) -> io::Result<()> {
        let Some(path) = self.admit(name)? else { return Ok(()) };
        let target = tidy(&[if is_symbolic { dir(&path) } else { "" }, &text_of_name(target)].concat());
        self.links.push(Link { path, target, is_symbolic });
        self.count(0, self.links.last().map_or(0, |link| link.target.len()))
    }

    /// A link to a source file is scanned as a copy of it. One that may hide source is listed.
    fn follow_links(&mut self) -> io::Result<()> {
        let links = std::mem::take(&mut self.links);
        let files = self.tree.files.iter().enumerate().filter(|_| !links.is_empty());
        let places: BTreeMap<_, _> = files.map(|(id, file)| (file.path.clone(), id)).collect();
        for Link { path, target, is_symbolic } in links {
            let folder = format!("{target}/");
            if let Some(Content::Memory(bytes)) = places.get(&target).map(|id| &self.tree.files[*id].content)
            {
                let Some(language) = Language::of(&path, || bytes[..bytes.len().min(64)].to_vec()) else {
                    continue;
                };
                let (size, content) = (bytes.len(), Content::Memory(bytes.clone()));
                self.tree.files.push(File { path, language, content, is_link: is_symbolic });
                self.count(0, size)?;
            } else if Language::named(name(&path)).is_some() {
                self.tree.unread.push((path, Unread::Skipped("a link to no source file of the archive")));
            } else if places.range(folder.clone()..).next().is_some_and(|(path, _)| path.starts_with(&folder))
            {
                self.tree.unread.push((path, Unread::Skipped("a link to a folder")));
            }
        }
        Ok(())
    }

    /// A name such as `demo-1.0-x86_64/` says nothing about the files, and is no part of a patch's paths.
    fn drop_top_folder(self) {
        let Some(top) = self.tops.first().filter(|top| self.tops.len() == 1 && top.ends_with('/')) else {
            return;
        };
        let Tree { files, unread, prefix, .. } = self.tree;
        let paths =
            files.iter_mut().map(|file| &mut file.path).chain(unread.iter_mut().map(|(path, _)| path));
        paths.for_each(|path| path.replace_range(..top.len(), ""));
        *prefix += top;
    }
}
