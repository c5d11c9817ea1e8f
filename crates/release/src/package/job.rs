//! What the writer of each format is given.

use std::{
    io::BufWriter,
    path::{Path, PathBuf},
};

use flate2::{Compression, write::GzEncoder};
use loongsmith_archive::{EPOCH, Packer};
use loongsmith_base::{Result, process};
use loongsmith_build::Context;
use loongsmith_target::Distribution;
use loongsmith_toolchain::{Mount, View, host};

use crate::{manifest::Manifest, package::libraries::Libraries};

pub struct Job<'a> {
    pub context: &'a Context,
    pub manifest: &'a Manifest,
    pub distribution: Option<&'static Distribution>,
    pub libraries: &'a Libraries,
    pub name: &'a str,
    /// In the letters that dpkg and rpm both take.
    pub version: &'a str,
    /// One line.
    pub summary: &'a str,
    pub maintainer: &'a str,
    pub prefix: &'a str,
    /// A scratch directory, whose `root` has the payload.
    pub dir: &'a Path,
}

/// What a writer has made.
pub struct Written {
    pub file: PathBuf,
    pub architecture: &'static str,
    pub depends: Vec<String>,
}

impl Job<'_> {
    pub fn root(&self) -> PathBuf {
        self.dir.join("root")
    }

    /// The distribution's name for the CPU, if one was named.
    pub fn architecture(&self) -> Option<&'static str> {
        Some(self.distribution?.packages?.1)
    }

    /// Runs a format's own tool, with `dir` as `/tmp` and as the current directory.
    pub fn run(&self, program: host::Program, arguments: &[&str]) -> Result<()> {
        let toolchain = self.context.compilers(&[program.package.to_owned()])?;
        if !toolchain.is_managed() {
            host::need(self.context.cache(), &[program])?;
        }
        let mut sandbox = toolchain.sandbox(View::Closed);
        sandbox.mounts.insert(0, Mount::writable(self.dir, "/tmp"));
        sandbox.dir = Some("/tmp".into());
        sandbox.set("SOURCE_DATE_EPOCH", EPOCH.to_string());
        let mut command = sandbox.command([program.name])?;
        process::capture(command.args(arguments), &format!("{} cannot make the package", program.name))
            .map(drop)
    }
}

/// Packs a directory's contents, each directory before what it holds.
pub fn tar(dir: &Path, to: &Path) -> Result<()> {
    let mut packer = Packer::new(BufWriter::new(fs_err::File::create(to)?));
    for entry in walkdir::WalkDir::new(dir).min_depth(1).sort_by_file_name() {
        let entry = entry.map_err(std::io::Error::from)?;
        let (file, path) = (entry.path(), entry.path().strip_prefix(dir).unwrap_or(entry.path()));
        if entry.file_type().is_dir() {
            packer.directory(path)?;
        } else if entry.file_type().is_symlink() {
            packer.symlink(path, &fs_err::read_link(file)?)?;
        } else {
            packer.file(
                path,
                host::is_executable(file),
                fs_err::metadata(file)?.len(),
                fs_err::File::open(file)?,
            )?;
        }
    }
    Ok(packer.finish()?)
}

pub fn gzip(file: &Path, to: &Path) -> Result<()> {
    let mut encoder = GzEncoder::new(fs_err::File::create(to)?, Compression::default());
    std::io::copy(&mut fs_err::File::open(file)?, &mut encoder)?;
    Ok(encoder.finish().map(drop)?)
}
