//! The files to scan, from a directory or an archive.

mod archive;
pub mod language;
pub mod path;

use std::{
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
};

use loongsmith_base::{glob::Excludes, text};
use loongsmith_report::Problem;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::tree::{
    language::Language,
    path::{dir, name, path_patterns},
};

pub const MAX_FILE: u64 = 64 << 20;
const MAX_DEPTH: usize = 200;
const VERSION_CONTROL: [&str; 4] = [".git", ".hg", ".svn", ".pc"];

pub type FileId = usize;

pub struct File {
    /// From the top of the tree, with `/`. See [`text::escaped`].
    pub path: String,
    pub language: Language,
    /// Whether it is a symbolic link, which no patch can change.
    pub is_link: bool,
    content: Content,
}

enum Content {
    Disk(PathBuf),
    Memory(Vec<u8>),
}

/// Why a file was not scanned.
#[derive(Debug, Clone)]
pub enum Unread {
    /// It is listed as not checked, and the scan still counts as complete.
    Skipped(&'static str),
    Failed(String),
}

#[derive(Default)]
pub struct SourceTree {
    /// Sorted by path.
    pub files: Vec<File>,
    /// What stands before each path in a report.
    pub prefix: String,
    pub unread: Vec<(String, Unread)>,
    /// The directories whose generated `configure` never asks what the system is.
    pub any_system: FxHashSet<String>,
}

impl File {
    pub fn name(&self) -> &str {
        name(&self.path)
    }

    pub fn dir(&self) -> &str {
        dir(&self.path)
    }
}

impl SourceTree {
    pub fn open(path: &Path, exclude: &[String]) -> Result<Self, Problem> {
        let excludes = path_patterns(exclude);
        let cannot_read = |error: &dyn std::fmt::Display| {
            Problem::new(format!("cannot read `{}`: {error}", path.display()))
                .help("give a source directory, a whole tar or zip archive of one, or a source file")
        };
        let shown = text::escaped(path.as_os_str().as_encoded_bytes());
        let mut tree = Self::default();
        if fs::metadata(path).map_err(|error| cannot_read(&error))?.is_dir() {
            fs::read_dir(path).map_err(|error| cannot_read(&error))?;
            tree = Self::walk(path, "", exclude, &excludes);
            tree.prefix = format!("{}/", shown.trim_end_matches('/')).trim_start_matches("./").to_owned();
        } else if let Some(language) = Language::named(name(&shown)) {
            let content = Content::Disk(path.to_owned());
            tree.files.push(File {
                path: name(&shown).to_owned(),
                language,
                content,
                is_link: path.is_symlink(),
            });
            dir(&shown).clone_into(&mut tree.prefix);
        } else {
            tree.prefix = format!("{shown}!");
            tree.unpack(path, &shown, &excludes).map_err(|error| cannot_read(&error))?;
        }
        // Of two members with one name, the later one counts.
        tree.files.reverse();
        tree.files.par_sort_by(|a, b| a.path.cmp(&b.path));
        tree.files.dedup_by(|a, b| a.path == b.path);
        let generated: Vec<_> = tree.files.iter().map(|file| tree.is_generated(file)).collect();
        let configures =
            (0..tree.files.len()).filter(|id| generated[*id] && tree.files[*id].name() == "configure");
        let never_asks = |id: &FileId| {
            tree.read(*id, &mut Vec::new())
                .is_ok_and(|text| memchr::memmem::find(text, b"system type").is_none())
        };
        tree.any_system = configures.filter(never_asks).map(|id| tree.files[id].dir().to_owned()).collect();
        let mut generated = generated.into_iter();
        tree.files.retain(|_| generated.next() != Some(true));
        if tree.files.is_empty() {
            let problem = Problem::new(format!("`{shown}` holds no source that scan can read")).help(
                "scan reads C, C++, assembly, Rust, Go, build files and installers; for binaries use `audit`",
            );
            return Err(tree
                .unread
                .iter()
                .take(5)
                .fold(problem, |problem, (path, why)| problem.note(format!("{path}: {}", why.reason()))));
        }
        Ok(tree)
    }

    pub fn find(&self, path: &str) -> Option<FileId> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()
    }

    /// The files in a directory and below it.
    pub fn under(&self, dir: &str) -> std::ops::Range<FileId> {
        let first = self.files.partition_point(|file| file.path.as_str() < dir);
        first..first + self.files[first..].partition_point(|file| file.path.starts_with(dir))
    }

    /// Whether autotools made the file from another one here.
    fn is_generated(&self, file: &File) -> bool {
        let sources: &[&str] = match file.name() {
            "configure" => &["configure.ac", "configure.in"],
            "Makefile.in" => &["Makefile.am"],
            "Makefile" => &["Makefile.am", "Makefile.in"],
            _ => &[],
        };
        sources.iter().any(|source| self.find(&format!("{}{source}", file.dir())).is_some())
    }

    fn leaves_out(&mut self, path: &str, excludes: &Excludes) -> bool {
        let excluded = excludes.matches(path);
        if excluded {
            self.unread.push((path.to_owned(), Unread::Skipped("excluded")));
        }
        excluded
    }

    fn note_other(&mut self, path: String) {
        if language::is_archive(&path) {
            self.unread.push((path, Unread::Skipped("an archive in the tree, to be scanned by itself")));
        }
    }

    fn walk(directory: &Path, within: &str, exclude: &[String], excludes: &Excludes) -> Self {
        let (mut tree, mut directories) = (Self::default(), Vec::new());
        let entries = match fs::read_dir(directory).and_then(Iterator::collect::<io::Result<Vec<_>>>) {
            Ok(_) if within.matches('/').count() > MAX_DEPTH => {
                Err("it is more than 200 directories deep".into())
            }
            result => result.map_err(|error| error.to_string()),
        };
        let entries = entries.unwrap_or_else(|why| {
            tree.unread.push((within.to_owned(), Unread::Failed(why)));
            Vec::new()
        });
        for entry in entries {
            let path = [within, &text::escaped(entry.file_name().as_encoded_bytes())].concat();
            let Ok(mut kind) = entry.file_type() else { continue };
            if VERSION_CONTROL.contains(&name(&path)) || tree.leaves_out(&path, excludes) {
                continue;
            }
            // The path as a report shows it.
            if exclude.iter().any(|pattern| Path::new(pattern) == entry.path()) {
                tree.unread.push((path, Unread::Skipped("excluded")));
                continue;
            }
            let is_link = kind.is_symlink();
            if is_link {
                match fs::metadata(entry.path()) {
                    Ok(target) if target.is_file() => kind = target.file_type(),
                    Ok(_) => tree.unread.push((path.clone(), Unread::Skipped("a link to a directory"))),
                    Err(_) => {}
                }
            }
            if kind.is_dir() {
                directories.push((entry.path(), path + "/"));
            } else if kind.is_file() {
                match Language::of(&path, || head(&entry.path())) {
                    Some(language) => tree.files.push(File {
                        path,
                        language,
                        content: Content::Disk(entry.path()),
                        is_link,
                    }),
                    None => tree.note_other(path),
                }
            }
        }
        let below: Vec<_> = directories
            .par_iter()
            .map(|(directory, path)| Self::walk(directory, path, exclude, excludes))
            .collect();
        for mut part in below {
            tree.files.append(&mut part.files);
            tree.unread.append(&mut part.unread);
        }
        tree
    }

    /// The file as it is.
    pub fn raw<'a>(&'a self, id: FileId, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], Unread> {
        let bytes = match &self.files[id].content {
            Content::Memory(bytes) => bytes,
            Content::Disk(path) => {
                buffer.clear();
                fs::File::open(path)
                    .and_then(|file| file.take(MAX_FILE + 1).read_to_end(buffer))
                    .map_err(|error| Unread::Failed(error.to_string()))?;
                buffer
            }
        };
        if bytes.len() as u64 > MAX_FILE { Err(Unread::Skipped("larger than 64 MiB")) } else { Ok(bytes) }
    }

    /// The file's text, without a byte order mark.
    pub fn read<'a>(&'a self, id: FileId, buffer: &'a mut Vec<u8>) -> Result<&'a [u8], Unread> {
        let bytes = self.raw(id, buffer)?;
        if memchr::memchr(0, &bytes[..bytes.len().min(512)]).is_some() {
            return Err(Unread::Skipped("binary, or text in UTF-16"));
        }
        if memchr::memchr(b'\n', bytes).is_none() && bytes.trim_ascii_end().contains(&b'\r') {
            return Err(Unread::Skipped("its lines end in CR alone"));
        }
        Ok(text::strip_bom(bytes))
    }

    /// Empty if the file cannot be read, which the first reading has already reported.
    pub fn bytes(&self, id: FileId) -> Vec<u8> {
        self.read(id, &mut Vec::new()).map(<[u8]>::to_vec).unwrap_or_default()
    }

    pub fn text(&self, id: FileId) -> String {
        String::from_utf8_lossy(&self.bytes(id)).into_owned()
    }
}

impl Unread {
    pub fn reason(&self) -> &str {
        match self {
            Self::Skipped(why) => why,
            Self::Failed(why) => why,
        }
    }
}

fn head(path: &Path) -> Vec<u8> {
    let mut head = Vec::with_capacity(64);
    // An unreadable file with no known name is not taken for source.
    let _ = fs::File::open(path).and_then(|file| file.take(64).read_to_end(&mut head));
    head
}
