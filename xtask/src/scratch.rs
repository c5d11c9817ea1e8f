//! A temporary directory outside the checkout, in which to use loongsmith as a user would.

use std::{
    path::{Path, PathBuf},
    process::Command,
};

use crate::{Result, repository::run};

pub struct Scratch {
    dir: tempfile::TempDir,
    binary: PathBuf,
}

impl Scratch {
    pub fn new(binary: impl Into<PathBuf>) -> Result<Self> {
        Ok(Self { dir: tempfile::tempdir()?, binary: binary.into() })
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// `words` are split at spaces.
    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(self.dir().join(&self.binary));
        command.args(words.split(' ')).current_dir(self.dir());
        command
    }

    /// If it fails, the directory is kept for the sake of the logs.
    pub fn run(&self, command: &mut Command) -> Result {
        println!("$ {command:?}");
        run(command).inspect_err(|_| {
            let kept = self.dir().with_extension("failed");
            if std::fs::rename(self.dir(), &kept).is_ok() {
                eprintln!("the logs have moved to {}", kept.display());
            }
        })
    }

    pub fn loongsmith(&self, words: &str) -> Result {
        self.run(&mut self.command(words))
    }
}
