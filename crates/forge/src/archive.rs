//! Unpacking source archives without ever writing outside their folder, and packing trees reproducibly.

use std::{
    fs::Permissions,
    io::{self, BufRead, BufReader, Read},
    os::unix::fs::PermissionsExt,
    path::{Component, Path, PathBuf},
    time::{Duration, SystemTime},
};

use loongsmith_base::{Result, files};
use loongsmith_report::Problem;

use crate::tree::{Content, Data, Tree};

const ENTRY_LIMIT: u64 = 2_000_000;
const SIZE_LIMIT: u64 = 64 << 30;

/// The file's contents, decompressed if they are compressed, and whether they were.
pub fn decompress(file: &Path) -> io::Result<(Box<dyn Read>, bool)> {
    let mut reader = BufReader::new(fs_err::File::open(file)?);
    let inner: Box<dyn Read> = match reader.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(reader)),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
            Box::new(liblzma::bufread::XzDecoder::new_multi_decoder(reader))
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(reader)?),
        [b'B', b'Z', b'h', b'1'..=b'9', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(reader)),
        _ => return Ok((Box::new(reader), false)),
    };
    Ok((inner, true))
}

/// Unpacks a tar or zip archive into the new folder `dir`, dropping `strip` levels of each path.
pub fn unpack(file: &Path, name: &str, dir: &Path, strip: usize) -> Result<()> {
    unpack_some(file, name, dir, strip, &|_| true)
}

/// Unpacks only the entries whose stripped paths are wanted.
pub fn unpack_some(
    file: &Path,
    name: &str,
    dir: &Path,
    strip: usize,
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<()> {
    fs_err::create_dir_all(dir)?;
    let mut writer = Writer { dir, strip, wanted, entries: 0, bytes: 0 };
    let mut magic = Vec::new();
    fs_err::File::open(file)?.take(4).read_to_end(&mut magic)?;
    let result = if magic == b"PK\x03\x04" { writer.zip(file) } else { writer.tar(file) };
    result.map_err(|problem| match problem.help {
        Some(_) => problem.during(format!("cannot unpack `{name}`")),
        None => Problem::failed(format!(
            "cannot unpack `{name}`: {}",
            problem.message.chars().take(200).collect::<String>()
        ))
        .help("it must be a whole tar or zip archive; for a single file, set `unpack = false`"),
    })
}

enum Entry<'a> {
    Folder,
    Link(PathBuf),
    HardLink(PathBuf),
    File { contents: &'a mut dyn Read, size: u64, mode: u32, modified: Option<u64> },
}

struct Writer<'a> {
    dir: &'a Path,
    strip: usize,
    wanted: &'a dyn Fn(&Path) -> bool,
    entries: u64,
    bytes: u64,
}

impl Writer<'_> {
    fn tar(&mut self, file: &Path) -> Result<()> {
        let mut archive = tar::Archive::new(decompress(file)?.0);
        for entry in archive.entries()? {
            let mut entry = entry?;
            let (path, header) = (entry.path()?.into_owned(), entry.header());
            let (kind, size, mode, modified) =
                (header.entry_type(), entry.size(), header.mode().unwrap_or(0), header.mtime().ok());
            let target = entry.link_name()?.unwrap_or_default().into_owned();
            let entry = match kind {
                tar::EntryType::Directory => Entry::Folder,
                tar::EntryType::Symlink => Entry::Link(target),
                tar::EntryType::Link => Entry::HardLink(target),
                tar::EntryType::Regular | tar::EntryType::Continuous | tar::EntryType::GNUSparse => {
                    Entry::File { contents: &mut entry, size, mode, modified }
                }
                // Comments, devices and pipes are no part of a source tree.
                _ => continue,
            };
            self.write(&path, entry)?;
        }
        Ok(())
    }

    fn zip(&mut self, file: &Path) -> Result<()> {
        let mut archive =
            zip::ZipArchive::new(BufReader::new(fs_err::File::open(file)?)).map_err(io::Error::from)?;
        for at in 0..archive.len() {
            let mut member = archive.by_index(at).map_err(io::Error::from)?;
            // Many zip programs write UTF-8 names without saying so.
            let name = str::from_utf8(member.name_raw()).unwrap_or(member.name()).replace('\\', "/");
            let (size, mode) = (member.size(), member.unix_mode().unwrap_or(0));
            let entry = if name.starts_with("__MACOSX/") {
                continue;
            } else if name.ends_with('/') {
                Entry::Folder
            } else if member.is_symlink() {
                Entry::Link(io::read_to_string((&mut member).take(4096))?.into())
            } else {
                // One time for all, so that make does not take the order of unpacking for the order of editing.
                Entry::File { contents: &mut member, size, mode, modified: Some(crate::environment::EPOCH) }
            };
            self.write(Path::new(&name), entry)?;
        }
        Ok(())
    }

    /// Where an entry goes, or `None` if stripping leaves nothing of it.
    fn place(&self, name: &Path) -> Result<Option<PathBuf>> {
        let leaves = |how: &str| {
            Problem::failed(format!("the path `{}` leaves its folder{how}", name.display()))
                .help("do not use this archive: it is damaged or hostile")
        };
        let mut parts = Vec::new();
        for component in name.components() {
            match component {
                Component::Normal(part) => parts.push(part),
                Component::CurDir => {}
                _ => return Err(leaves("")),
            }
        }
        let Some((last, folders)) = parts.get(self.strip..).and_then(<[_]>::split_last) else {
            return Ok(None);
        };
        let mut path = self.dir.to_owned();
        for folder in folders {
            path.push(folder);
            if path.is_symlink() {
                return Err(leaves(" through a link"));
            }
        }
        Ok(Some(path.join(last)))
    }

    fn write(&mut self, name: &Path, entry: Entry) -> Result<()> {
        self.entries += 1;
        self.bytes = self.bytes.saturating_add(if let Entry::File { size, .. } = entry { size } else { 0 });
        if self.entries > ENTRY_LIMIT || self.bytes > SIZE_LIMIT {
            return Err(Problem::failed(format!(
                "it has more than {ENTRY_LIMIT} entries or {} GiB",
                SIZE_LIMIT >> 30
            ))
            .help("split it into several sources"));
        }
        let Some(path) = self.place(name)? else { return Ok(()) };
        if !path.strip_prefix(self.dir).is_ok_and(self.wanted) {
            return Ok(());
        }
        fs_err::create_dir_all(path.parent().unwrap_or(self.dir))?;
        if path.is_symlink() || path.is_file() {
            fs_err::remove_file(&path)?;
        }
        match entry {
            Entry::Folder => fs_err::create_dir_all(&path)?,
            Entry::Link(target) => fs_err::os::unix::fs::symlink(target, &path)?,
            Entry::HardLink(target) => fs_err::hard_link(self.place(&target)?.unwrap_or_default(), &path)?,
            Entry::File { contents, size, mode, modified } => {
                let mut file = fs_err::File::create(&path)?;
                if io::copy(&mut contents.take(size.saturating_add(1)), &mut file)? != size {
                    return Err(Problem::new(format!(
                        "`{}` is not as long as its header says",
                        name.display()
                    )));
                }
                file.set_permissions(Permissions::from_mode(if mode & 0o100 == 0 { 0o644 } else { 0o755 }))?;
                if let Some(time) = modified
                    .and_then(|seconds| SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds)))
                {
                    file.file().set_modified(time)?;
                }
            }
        }
        Ok(())
    }
}

/// Moves what is in `from` into `to`. Files that are there already are replaced.
pub fn merge(from: &Path, to: &Path) -> Result<()> {
    fs_err::create_dir_all(to)?;
    for entry in fs_err::read_dir(from)? {
        let entry = entry?;
        let place = to.join(entry.file_name());
        if entry.file_type()?.is_dir() && place.is_dir() && !place.is_symlink() {
            merge(&entry.path(), &place)?;
        } else {
            files::remove(&place)?;
            fs_err::rename(entry.path(), place)?;
        }
    }
    Ok(())
}

/// Writes a tar archive that depends on nothing but the tree's names and contents.
pub fn pack(tree: &Tree, file: &Path) -> Result<()> {
    let mut builder = tar::Builder::new(io::BufWriter::new(fs_err::File::create(file)?));
    for (path, content) in &tree.0 {
        let mut header = tar::Header::new_gnu();
        header.set_mtime(crate::environment::EPOCH);
        header.set_mode(if matches!(content, Content::File { executable: false, .. }) {
            0o644
        } else {
            0o755
        });
        header.set_size(0);
        match content {
            Content::Folder => {
                header.set_entry_type(tar::EntryType::Directory);
                builder.append_data(&mut header, path, io::empty())?;
            }
            Content::Link(target) => {
                header.set_entry_type(tar::EntryType::Symlink);
                builder.append_link(&mut header, path, target)?;
            }
            Content::File { data: Data::Embedded(bytes), .. } => {
                header.set_size(bytes.len() as u64);
                builder.append_data(&mut header, path, *bytes)?;
            }
            Content::File { data: Data::OnDisk(original), .. } => {
                header.set_size(fs_err::metadata(original)?.len());
                builder.append_data(&mut header, path, fs_err::File::open(original)?)?;
            }
        }
    }
    Ok(io::Write::flush(&mut builder.into_inner()?)?)
}
