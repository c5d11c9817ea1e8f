//! Keeping the text that appeared while a step ran. Nearly all of it is the step's, but Linux tells only root who
//! wrote a file. So it is kept as cheaply as may be: compressed, and each version of a file once.

use std::{
    collections::HashSet,
    ffi::OsString,
    io::{self, Read},
    os::unix::fs::MetadataExt,
    path::Path,
};

use flate2::{Compression, write::GzEncoder};
use loongsmith_archive::Packer;
use loongsmith_base::{Cache, Result, Sha256, files};
use loongsmith_report::Problem;

use super::{generated::is_binary, snapshot::Contents};
use crate::workspace::PortDirs;

/// Larger text is a preprocessor's or a linker's. It changes with every edit, and would fill the disk.
const MAX_SIZE: u64 = 1 << 20;
const ARCHIVE: &str = "tar.gz";
/// Beside each archive, with a line for each of its files.
const INDEX: &str = "index";

/// An index counts only while its archive is there.
fn archived_versions(dir: &Path) -> HashSet<String> {
    let paths = files::entries(dir).into_iter();
    let indexes = paths.filter(|path| path.extension() == Some(INDEX.as_ref()));
    let texts = indexes
        .filter(|index| index.with_extension(ARCHIVE).is_file())
        .flat_map(std::fs::read_to_string)
        .collect::<String>();
    texts.lines().map(str::to_owned).collect()
}

fn version(key: &OsString, file: &Path) -> Option<String> {
    let is_small = || file.metadata().is_ok_and(|metadata| metadata.len() <= MAX_SIZE);
    let contents = (file.is_symlink() || is_small() && !is_binary(file)).then(|| Contents::of(file))??;
    Some(match contents {
        Contents::File(checksum) => format!("{checksum} {key:?}"),
        Contents::Link(target) => format!("{target:?} {key:?}"),
    })
}

fn pack(dirs: &PortDirs, keys: &[&OsString], to: &Path) -> io::Result<()> {
    let mut gzip = GzEncoder::new(fs_err::File::create(to)?, Compression::new(2));
    let mut packer = Packer::new(&mut gzip);
    for key in keys.iter().map(Path::new) {
        let path = dirs.0.join(key);
        if let Ok(target) = path.read_link() {
            packer.symlink(key, &target)?;
        } else {
            let file = fs_err::File::open(&path)?;
            let metadata = file.metadata()?;
            packer.file(key, metadata.mode() & 0o100 != 0, metadata.len(), file.take(metadata.len()))?;
        }
    }
    packer.finish()?;
    gzip.finish().map(drop)
}

/// Archives those of a port's files that are text or links, and that no earlier archive holds.
pub fn save(cache: &Cache, dirs: &PortDirs, keys: &[OsString]) -> Result<()> {
    let name = format!("{}-generated", dirs.0.file_name().unwrap_or_default().display());
    let known = archived_versions(&cache.dir().join("rescued").join(&name));
    let (keys, lines): (Vec<_>, Vec<_>) = keys
        .iter()
        .filter_map(|key| Some((key, version(key, &dirs.0.join(key))?)))
        .filter(|(_, version)| !known.contains(version))
        .unzip();
    if keys.is_empty() {
        return Ok(());
    }
    let (cache, index) = (cache.clone().open()?, lines.join("\n") + "\n");
    let (scratch, dir) = (cache.scratch()?, cache.area("rescued")?.join(name));
    let (staged, stem) = (scratch.path().join("archive"), dir.join(Sha256::of(&index).short()));
    let archive = stem.with_extension(ARCHIVE);
    pack(dirs, &keys, &staged).map_err(|error| {
        Problem::from(error)
            .during(format!("cannot save the text files of `{}`, so they were not erased", dirs.0.display()))
            .help("free some space in the cache")
    })?;
    fs_err::create_dir_all(&dir)?;
    fs_err::rename(staged, &archive)?;
    files::write(&stem.with_extension(INDEX), index)?;
    cache.reporter.say(&format!("text that looks generated is kept in `{}`", archive.display()));
    Ok(())
}
