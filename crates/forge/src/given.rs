//! `[[input]]`: files and folders that only the user can supply. Each becomes a source.

use std::{
    collections::BTreeMap,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, Sha256, files, process};
use loongsmith_report::listed;

use crate::{
    Plan, fetch,
    port::{Inner, Input, Name, Origin, Source},
    tree::{Content, Data, Tree},
};

/// What names the revision of a folder that is not a git checkout.
const REVISION: &str = "REVISION";
const REVISION_LIMIT: u64 = 4096;

impl Input {
    /// One source for each of its `folders`, or one for the whole.
    pub(crate) fn sources(&self) -> Vec<Source> {
        let source = |part: Option<String>| Source {
            into: part.as_ref().map_or_else(
                || self.into.clone(),
                |part| Inner::try_from(format!("./{}/{part}", self.into)).unwrap_or_default(),
            ),
            origin: Origin::Given { option: self.option.clone(), part, revision: None },
            strip: None,
            unpack: false,
            inner: None,
            only: Vec::new(),
        };
        match &self.folders[..] {
            [] => vec![source(None)],
            folders => folders.iter().map(|folder| source(Some(folder.to_string()))).collect(),
        }
    }
}

impl Plan {
    /// Reads what the user named. What is absent or wrong goes into `missing`, so that a dry run can still be made.
    pub(crate) fn read_inputs(&mut self) -> Result<()> {
        for input in self.inputs.clone() {
            let (option, value) = (&input.option, self.local[&input.option].clone());
            let path = Path::new(&value);
            let kind = if input.file.is_some() { "file" } else { "folder" };
            if value.trim().is_empty() {
                let help = &self.port.recipe.options[option].get_ref().help;
                self.missing.push(format!("`--set {option}={}` is not given: {help}", kind.to_uppercase()));
            } else if !(if input.file.is_some() { path.is_file() } else { path.is_dir() }) {
                self.missing.push(format!("`{value}`, which the option `{option}` names, is not a {kind}"));
            } else if let Some(name) = &input.file {
                self.read_file(&input, path, name)?;
            } else {
                self.read_folders(option, path)?;
            }
        }
        Ok(())
    }

    fn read_file(&mut self, input: &Input, path: &Path, name: &str) -> Result<()> {
        let sha256 = Sha256::of_file(path)?;
        if let Some(option) = &input.sha256_option {
            let expected = self.options.get(option).or(self.local.get(option)).cloned().unwrap_or_default();
            if expected.parse().as_ref() != Ok(&sha256) {
                self.missing.push(format!(
                    "`{}` has the SHA-256 {sha256}, not {expected}: if it is the file that you mean, pass \
                     `--set {option}={sha256}`",
                    path.display()
                ));
            }
        }
        let executable = fs_err::metadata(path)?.permissions().mode() & 0o100 != 0;
        let file = Content::File { data: Data::OnDisk(path.to_owned()), sha256, executable };
        let is_it = |source: &Source| matches!(&source.origin, Origin::Given { option, .. } if *option == input.option);
        let tree = Tree(BTreeMap::from([(PathBuf::from(name), file)]));
        self.folders.extend(self.sources.iter().position(is_it).map(|at| (at, tree)));
        Ok(())
    }

    fn read_folders(&mut self, name: &Name, top: &Path) -> Result<()> {
        let (mut absent, mut unversioned) = (Vec::new(), Vec::new());
        for (at, source) in self.sources.iter_mut().enumerate() {
            let Origin::Given { option, part, revision } = &mut source.origin else { continue };
            if option != name {
                continue;
            }
            let dir = top.join(part.as_deref().unwrap_or_default());
            if !dir.is_dir() {
                absent.extend(part.clone());
                continue;
            }
            *revision = revision_of(&dir)?;
            unversioned.extend(part.clone().filter(|_| revision.is_none()));
            self.folders.insert(at, self.port.read_source(&dir, &[])?);
        }
        let (top, all) = (top.display(), usize::MAX);
        if !absent.is_empty() {
            self.missing.push(format!("`{top}` lacks the folders {}", listed(&absent, all)));
        }
        if !unversioned.is_empty() {
            self.missing.push(format!(
                "the release must record a revision for {} in `{top}`: make each a git checkout, or write it into a \
                 file `{REVISION}` there",
                listed(&unversioned, all)
            ));
        }
        Ok(())
    }
}

fn revision_of(dir: &Path) -> Result<Option<String>> {
    let git = |arguments: &[&str]| {
        let mut git = fetch::git::command();
        // A plan has no side effects, and a folder from someone else starts no program of its own choosing.
        git.current_dir(dir).args(["--git-dir=.git", "--no-optional-locks", "-c", "core.fsmonitor=false"]);
        process::capture(git.args(arguments), "").ok()
    };
    let commit = dir.join(".git").exists().then(|| git(&["rev-parse", "--verify", "HEAD"])).flatten();
    if let Some(commit) = commit {
        let is_clean = git(&["status", "--porcelain", "--ignored"]).is_some_and(|changes| changes.is_empty());
        return Ok(Some(format!("{}{}", commit.trim(), if is_clean { "" } else { ", with local changes" })));
    }
    if !dir.join(REVISION).is_file() {
        return Ok(None);
    }
    let text = files::read_text(&dir.join(REVISION), REVISION_LIMIT)?;
    Ok(text.lines().map(str::trim).find(|line| !line.is_empty()).map(str::to_owned))
}
