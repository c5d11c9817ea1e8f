//! The files that lie in a person's directory without being part of the work: keys, notes, backups, ignored files.

use std::{
    collections::BTreeSet,
    ffi::OsStr,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use globset::{GlobBuilder, GlobSet};
use loongsmith_base::{Result, process};
use loongsmith_report::Problem;
use regex::bytes::Regex;

fn names(patterns: &str) -> GlobSet {
    let glob = |pattern| GlobBuilder::new(pattern).case_insensitive(true).build().expect("a fixed pattern");
    GlobSet::new(patterns.split_whitespace().map(glob)).expect("fixed patterns")
}

static CREDENTIALS: LazyLock<GlobSet> = LazyLock::new(|| {
    names(".env .env.* .envrc .netrc .pypirc .git-credentials .ssh .aws .gnupg id_{rsa,dsa,ecdsa,ed25519}")
});
static EDITOR_FILES: LazyLock<GlobSet> = LazyLock::new(|| names("*~ #*# .#* .*.sw[a-p] .DS_Store"));
/// A published source may need these, such as a key for its tests, so they are stray only where a person works.
static PERSONAL: LazyLock<GlobSet> = LazyLock::new(|| {
    names(
        ".* *.{bak,orig,rej,old,save,swp,tmp,log} *.{key,pem,p12,pfx,jks,kdbx,env} nohup.out \
         {notes,todo} \
         {*note,*notes,todo,*secret,*secrets,credentials,*token,*password,*passwords}.{txt,md,org,rst} \
         {secret,secrets,credentials}.{json,yml,yaml,toml,ini}",
    )
});
static BUILD_SETTINGS: LazyLock<GlobSet> = LazyLock::new(|| {
    names(
        ".cargo* Cargo.toml.orig .bazel* .config .version .tarball-version .git{attributes,modules,_archival.txt}",
    )
});

/// Private keys, and the tokens whose issuers give them a known shape.
static KEYS: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = [
        r"-----BEGIN [A-Z ]*PRIVATE KEY( BLOCK)?-----[^-]{64}",
        r"\b(gh[pousr]|npm|hf)_[A-Za-z0-9]{34}",
        r"\b(github_pat_|glpat-|pypi-AgE|xox[abps]-|sk_live_|AIza)[\w-]{20}",
        r"\b(AKIA|ASIA)[A-Z2-7]{16}\b",
    ];
    Regex::new(&format!("(?-u){}", shapes.join("|"))).expect("fixed patterns")
});

fn has_name(set: &GlobSet, path: &Path) -> bool {
    path.file_name().is_some_and(|name| set.is_match(name))
}

/// Whether the file, or a directory that it is in, is where programs keep passwords and keys.
pub fn holds_credentials(path: &Path) -> bool {
    path.ancestors().any(|part| has_name(&CREDENTIALS, part))
}

/// Tells the stray files of one directory.
#[derive(Default)]
pub struct Strays {
    /// Whether a person works in it, and it is not just an unpacked archive.
    is_working_directory: bool,
    tracked: BTreeSet<PathBuf>,
    ignored: BTreeSet<PathBuf>,
}

impl Strays {
    /// `holds_port` says that the port's recipe is in `dir`, at any depth.
    pub fn of(dir: &Path, holds_port: bool) -> Result<Self> {
        let mut strays = Self::default();
        strays.ask_git(&fs_err::canonicalize(dir)?, Path::new(""))?;
        strays.is_working_directory |= holds_port || !strays.tracked.is_empty() || dir.join(".git").exists();
        Ok(strays)
    }

    fn ask_git(&mut self, base: &Path, relative: &Path) -> Result<()> {
        let dir = base.join(relative);
        let Some(top) = dir.ancestors().find(|top| top.join(".git").exists()) else { return Ok(()) };
        let git = |git_dir: &Path| {
            // The user's own settings count, since they may name more ignored files.
            let mut git = Command::new("git");
            git.current_dir(&dir).env("GIT_DIR", git_dir).env("GIT_WORK_TREE", top);
            git.env_remove("GIT_INDEX_FILE")
                .env_remove("GIT_COMMON_DIR")
                .args(["-c", "core.fsmonitor=false"]);
            git
        };
        let list = |git_dir: &Path, arguments: &[&str]| -> Result<Vec<PathBuf>> {
            let output =
                process::output(git(git_dir).args(["ls-files", "-z", "--exclude-standard"]).args(arguments))?;
            if !output.status.success() {
                return Err(Problem::new(format!("git cannot list the files of `{}`", dir.display()))
                    .note(String::from_utf8_lossy(&output.stderr))
                    .help("fix your git settings: without them, ignored files would be built and released"));
            }
            let names =
                output.stdout.split(|byte| *byte == 0).filter(|name| !name.is_empty() && *name != b"./");
            Ok(names.map(|name| relative.join(OsStr::from_bytes(name))).collect())
        };
        let (mut git_dir, stand_in) = (top.join(".git"), tempfile::tempdir()?);
        let tracked = match list(&git_dir, &["--cached"]) {
            Ok(tracked) => tracked,
            // A copy of a worktree or a submodule has lost its repository. An empty one still reads `.gitignore`.
            Err(_) => {
                self.is_working_directory = true;
                git_dir = stand_in.path().to_owned();
                process::output(Command::new("git").args(["init", "--bare"]).env("GIT_DIR", &git_dir))?;
                Vec::new()
            }
        };
        let untracked = list(&git_dir, &["--others"])?;
        // In a directory that is ignored as a whole, such as an unpacked archive, being ignored says nothing of a file.
        let is_ignored = dir != top
            && process::output(git(&git_dir).args(["check-ignore", "--no-index", "."]))?.status.success();
        if !is_ignored {
            self.ignored.extend(list(&git_dir, &["--others", "--ignored", "--directory"])?);
        }
        for nested in tracked.iter().chain(&untracked) {
            if base.join(nested).join(".git").exists() && !base.join(nested).is_symlink() {
                self.ask_git(base, nested)?;
            }
        }
        self.tracked.extend(tracked);
        Ok(())
    }

    /// Whether this file holds a key or a token that git does not already publish, whatever its name.
    pub fn holds_key(&self, path: &Path, contents: &[u8]) -> bool {
        !self.tracked.contains(path) && KEYS.is_match(contents)
    }

    /// Whether `path` is stray in the directory `named`, which the recipe asks for and so is not stray itself.
    pub fn contains(&self, path: &Path, named: &Path) -> bool {
        let may_be_personal = self.is_working_directory && !self.tracked.contains(path);
        path.ancestors().take_while(|part| *part != named).any(|part| {
            let is_personal = has_name(&PERSONAL, part) && !has_name(&BUILD_SETTINGS, part);
            has_name(&CREDENTIALS, part)
                || has_name(&EDITOR_FILES, part)
                || (may_be_personal && (is_personal || self.ignored.contains(part)))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_below_an_ignored_directory_keeps_its_files() {
        let top = tempfile::tempdir().unwrap();
        for (name, text) in [(".gitignore", "/vendor\n*.conf\n"), ("vendor/a/b/c.c", ""), ("own/c.conf", "")]
        {
            loongsmith_base::files::write(&top.path().join(name), text).unwrap();
        }
        process::capture(Command::new("git").arg("init").arg(top.path()), "").unwrap();
        let is_stray = |dir: &str, file: &str| {
            Strays::of(&top.path().join(dir), true).unwrap().contains(file.as_ref(), "".as_ref())
        };
        assert!(
            !is_stray("vendor/a/b", "c.c") && !is_stray("vendor", "a/b/c.c") && is_stray("own", "c.conf")
        );
    }

    #[test]
    fn an_unpacked_archive_loses_less_than_a_working_directory() {
        let tracked = BTreeSet::from([".clang-format", ".env"].map(PathBuf::from));
        let working =
            Strays { is_working_directory: true, tracked, ignored: BTreeSet::from(["out/".into()]) };
        let are_stray = |path: &str| {
            [&Strays::default(), &working].map(|strays| strays.contains(path.as_ref(), "".as_ref()))
        };
        for path in [".env", "a/.env.local", "a/.ssh/config", "a/id_rsa", "a.c~", "a/#b#", ".a.c.swp"] {
            assert_eq!(are_stray(path), [true, true], "{path}");
        }
        for path in ["out/a", "a/.idea/b", "NOTES.md", "my notes.txt", "a/b.PEM", "a.c.orig"] {
            assert_eq!(are_stray(path), [false, true], "{path}");
        }
        for path in ["a.c", ".cargo/config.toml", ".clang-format", "token.c", "token/lex.go", "secrets.py"] {
            assert_eq!(are_stray(path), [false, false], "{path}");
        }
        assert!(!working.contains("out/a".as_ref(), "out".as_ref()));
    }
}
