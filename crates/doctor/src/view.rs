//! A machine's files and variables: this one's, or a saved one's. Whatever is read is remembered, and that is a capture.

use std::{
    cell::RefCell,
    collections::BTreeMap,
    ffi::OsString,
    io::{ErrorKind, Read},
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, files};
use loongsmith_elf::{FileSystem, Root, SystemSearch};
use loongsmith_machine::MachineInfo;
use loongsmith_report::Problem;
use loongsmith_toolchain::host;
use serde::{Deserialize, Serialize};

use crate::{device::Device, installation::Installation, stage::Stage};

/// The file of a saved machine that holds what a tree of plain files cannot.
pub const RECORD: &str = "loongsmith-machine.json";
const FORMAT: u32 = 1;
/// `/proc/cpuinfo` of many cores, and the loader's cache, are the largest files that are read.
const MAX_FILE_SIZE: u64 = 16 << 20;
const MAX_ENTRIES: usize = 65_536;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub format: Option<u32>,
    pub architecture: Option<String>,
    pub page_size: Option<u64>,
    pub variables: BTreeMap<String, String>,
    pub devices: BTreeMap<String, Device>,
    /// By port.
    pub installations: BTreeMap<String, Installation>,
    /// The results of the stages that run programs.
    #[serde(rename = "trials")]
    pub results: BTreeMap<String, Stage>,
    /// Where they ran, if not on the machine itself.
    pub machine: Option<MachineInfo>,
    /// The model that stood in for the GPU.
    pub simulated: Option<String>,
}

pub enum Entry {
    Directory,
    File(Vec<u8>),
    Link(PathBuf),
}

pub struct SystemView {
    root: Root,
    is_saved: bool,
    variables: BTreeMap<String, String>,
    pub(crate) record: RefCell<Record>,
    /// By absolute path, with no link before its last part.
    pub(crate) seen: RefCell<BTreeMap<PathBuf, Entry>>,
}

impl SystemView {
    pub fn live() -> Self {
        let lossy = |text: OsString| text.to_string_lossy().into_owned();
        let record = Record {
            format: Some(FORMAT),
            architecture: Some(std::env::consts::ARCH.to_owned()),
            page_size: Some(host::page_size()),
            ..Record::default()
        };
        let variables = std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))).collect();
        Self {
            root: Root::new("/".as_ref()),
            is_saved: false,
            variables,
            record: record.into(),
            seen: RefCell::default(),
        }
    }

    /// The files that describe a GPU model, with this user's variables.
    pub fn simulated(dir: PathBuf, model: String) -> Self {
        let record = Record { format: Some(FORMAT), simulated: Some(model), ..Record::default() };
        Self { root: Root::new(&dir), record: record.into(), ..Self::live() }
    }

    /// What `--capture` wrote, or any tree with a machine's `sys` and `proc`.
    pub fn saved(dir: &Path) -> Result<Self> {
        let root = fs_err::canonicalize(dir).map_err(|error| Problem::from(error).during("`--root`"))?;
        let mut system = Self {
            root: Root::new(&root),
            is_saved: true,
            variables: BTreeMap::new(),
            record: RefCell::default(),
            seen: RefCell::default(),
        };
        let help = "give `--root` the directory that `loongsmith doctor --capture` wrote, unpacked";
        if !["/sys", "/proc", RECORD].iter().any(|path| system.exists(path)) {
            let message =
                format!("`{}` is not a saved machine: it has no `sys` and no `proc`", dir.display());
            return Err(Problem::new(message).help(help));
        }
        let text = system.uncaptured_text(RECORD, MAX_FILE_SIZE)?.unwrap_or_else(|| "{}".to_owned());
        let damaged =
            |error| Problem::new(format!("`{}` is damaged: {error}", system.shown(RECORD))).help(help);
        let value: serde_json::Value = serde_json::from_str(&text).map_err(damaged)?;
        if let Some(newer) = value["format"].as_u64().filter(|&format| format > FORMAT.into()) {
            let message =
                format!("`{}` has format {newer}, and this loongsmith reads {FORMAT}", system.shown(RECORD));
            return Err(Problem::new(message).help("upgrade loongsmith"));
        }
        let record: Record = serde_json::from_str(&text).map_err(damaged)?;
        let environ = system.uncaptured_text("/proc/self/environ", MAX_FILE_SIZE)?.unwrap_or_default();
        let pairs = environ.split('\0').flat_map(str::lines).filter_map(|pair| pair.split_once('='));
        system.variables = pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        system.variables.extend(record.variables.clone());
        system.record = Record { format: Some(FORMAT), ..record }.into();
        Ok(system)
    }

    pub fn is_saved(&self) -> bool {
        self.is_saved
    }

    /// Whether its files are this kernel's.
    pub(crate) fn is_live(&self) -> bool {
        self.root.is_running() && !self.is_saved
    }

    /// As `uname -m` prints it.
    pub(crate) fn architecture(&self) -> Result<Option<String>> {
        let recorded = self.record.borrow().architecture.clone();
        if let Some(name) = recorded.or(self.text("/proc/sys/kernel/arch")?) {
            return Ok(Some(name));
        }
        let cpu = self.text("/proc/cpuinfo")?.and_then(|text| loongsmith_target::Cpu::from_text(&text));
        Ok(cpu.map(|_| "loongarch64".to_owned()))
    }

    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        let value = self.variables.get(name)?.clone();
        self.record.borrow_mut().variables.insert(name.to_owned(), value.clone());
        Some(value)
    }

    /// On a saved machine, gives the result that was recorded. Otherwise runs the stage and keeps its result.
    pub(crate) fn run_or_replay(&self, key: &str, run: impl FnOnce() -> Result<Stage>) -> Result<Stage> {
        if !self.is_saved {
            let stage = run()?;
            self.record.borrow_mut().results.insert(key.to_owned(), stage.clone());
            return Ok(stage);
        }
        let Some(mut stage) = self.record.borrow().results.get(key).cloned() else {
            return Ok(Stage::skipped("it runs programs, and the saved machine has no result for it"));
        };
        stage.evidence.push("(as recorded when the machine was saved)".to_owned());
        Ok(stage)
    }

    /// Where a path of that machine, with no link in it, lies on this one.
    pub(crate) fn on_disk(&self, path: &Path) -> PathBuf {
        self.root.host_path(path)
    }

    pub(crate) fn shown(&self, path: impl AsRef<Path>) -> String {
        self.on_disk(path.as_ref()).display().to_string()
    }

    /// The path without links, if it exists. Absolute links and `..` stay inside a saved machine.
    pub(crate) fn resolve(&self, path: impl AsRef<Path>) -> Option<PathBuf> {
        let mut passed = Vec::new();
        let reached = self.root.canonicalize(path.as_ref(), |path, target| {
            passed.push((
                path.to_owned(),
                target.map_or(Entry::Directory, |target| Entry::Link(target.to_owned())),
            ));
        })?;
        self.seen.borrow_mut().extend(passed);
        Some(reached)
    }

    pub(crate) fn exists(&self, path: impl AsRef<Path>) -> bool {
        let Some(real) = self.resolve(path) else { return false };
        self.seen.borrow_mut().entry(real).or_insert(Entry::File(Vec::new()));
        true
    }

    /// The last part of what a link points to, which need not exist.
    pub(crate) fn link_name(&self, dir: &str, name: &str) -> Option<String> {
        let link = self.resolve(dir)?.join(name);
        let target = self.on_disk(&link).read_link().ok()?;
        let last = target.file_name()?.to_string_lossy().into_owned();
        self.seen.borrow_mut().insert(link, Entry::Link(target));
        Some(last)
    }

    /// The sorted names in a directory; none if there is no such directory.
    pub(crate) fn list(&self, dir: impl AsRef<Path>) -> Result<Vec<String>> {
        let Some(real) = self.resolve(dir).map(|real| self.on_disk(&real)) else { return Ok(Vec::new()) };
        let mut names = Vec::new();
        for entry in fs_err::read_dir(&real)? {
            if names.len() == MAX_ENTRIES {
                return Err(Problem::new(format!(
                    "`{}` has more than {MAX_ENTRIES} entries",
                    real.display()
                )));
            }
            // Archivers and file managers add hidden files.
            if let Ok(name) = entry?.file_name().into_string()
                && !name.starts_with('.')
            {
                names.push(name);
            }
        }
        names.sort();
        Ok(names)
    }

    /// Reads a plain file. On this machine, one that the kernel will not show counts as missing.
    fn load<T>(
        &self,
        path: &Path,
        read: impl FnOnce(&Path) -> std::io::Result<T>,
    ) -> Result<Option<(PathBuf, T)>> {
        let Some(real) = self.resolve(path) else { return Ok(None) };
        // Reading a pipe would wait for ever.
        if !self.on_disk(&real).is_file() {
            return Err(
                Problem::new(format!("`{}` is not a file", self.shown(&real))).help("save the machine again")
            );
        }
        match read(&self.on_disk(&real)) {
            Err(error) if self.is_live() && error.kind() == ErrorKind::PermissionDenied => Ok(None),
            result => Ok(Some((real, result?))),
        }
    }

    /// The first `max_len` bytes of a file. A capture has no more of it.
    pub(crate) fn head(&self, path: impl AsRef<Path>, max_len: u64) -> Result<Option<Vec<u8>>> {
        let read = |file: &Path| {
            let mut bytes = Vec::new();
            fs_err::File::open(file)?.take(max_len).read_to_end(&mut bytes).map(|_| bytes)
        };
        Ok(self.load(path.as_ref(), read)?.map(|(real, bytes)| {
            self.seen.borrow_mut().insert(real, Entry::File(bytes.clone()));
            bytes
        }))
    }

    /// A file's text, trimmed.
    pub(crate) fn text(&self, path: impl AsRef<Path>) -> Result<Option<String>> {
        Ok(self.load(path.as_ref(), |file| files::read_lossy(file, MAX_FILE_SIZE))?.map(|(real, text)| {
            self.seen.borrow_mut().insert(real, Entry::File(text.clone().into_bytes()));
            text.trim().to_owned()
        }))
    }

    /// Text that no capture gets.
    pub(crate) fn uncaptured_text(&self, path: impl AsRef<Path>, limit: u64) -> Result<Option<String>> {
        Ok(self.load(path.as_ref(), |file| files::read_lossy(file, limit))?.map(|(_, text)| text))
    }

    /// The error for a file that is not as the kernel writes it.
    pub(crate) fn damaged(&self, path: &str, what: &str) -> Problem {
        Problem::new(format!("`{}` {what}", self.shown(path)))
            .help("save the machine with `loongsmith doctor --capture`, and copy the whole directory")
    }
}

impl FileSystem for SystemView {
    type Error = Problem;

    fn read(&self, path: &Path) -> Result<Option<Vec<u8>>> {
        // A tree that was put together by hand may have only the parts of the configuration.
        let default =
            (path == Path::new(SystemSearch::CONFIG)).then(|| b"include ld.so.conf.d/*.conf".to_vec());
        Ok(self.head(path, MAX_FILE_SIZE)?.or(default))
    }

    fn list(&self, dir: &Path) -> Result<Vec<String>> {
        self.list(dir)
    }

    fn is_running(&self) -> bool {
        !self.is_saved
    }
}
