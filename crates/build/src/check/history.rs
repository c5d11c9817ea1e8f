//! What is remembered of checks.
//!
//! A pass vouches for one build and one text of the check, so it goes with the build. A failure belongs to the bytes of
//! the outputs: it is kept in the cache, where no edit, rebuild or `clean` reaches it, until those bytes pass.

use std::{collections::BTreeSet, path::PathBuf};

use loongsmith_base::{Result, Sha256, files};
use loongsmith_machine::Limit;
use loongsmith_recipe::PortPath;
use loongsmith_report::Problem;
use serde::{Deserialize, Serialize};

use crate::{
    check::results::{CheckRecord, CheckResult, FailedCheck, Failure, Setting, Status},
    context::Context,
    fingerprint::checksum_of,
    outputs::Body,
    package::Package,
};

/// A failure that no pass has cleared.
#[derive(Debug, Serialize, Deserialize)]
pub struct OpenFailure {
    #[serde(flatten)]
    pub check: FailedCheck,
    /// The arguments of `test`, after the port, that repeat the run.
    pub argv: Vec<String>,
    /// Whether the check has been removed, and the remaining ones have since passed in its setting.
    pub is_retired: bool,
    /// A run that cannot see such a crash does not clear it.
    #[serde(default)]
    is_hidden_crash: bool,
    /// A stranger's port may have the same bytes and a check of its own, so a failure is known only to these two.
    port: String,
    workspace: PathBuf,
}

/// The results of one built port.
pub struct History {
    passes: PathBuf,
    /// What a pass depends on: the build, all of the port's files, and the local options, which a check can read.
    key: Sha256,
    failures: PathBuf,
    /// The port as a command line names it.
    pub port: String,
    workspace: PathBuf,
}

fn records(dir: &std::path::Path) -> impl Iterator<Item = PathBuf> {
    files::entries(dir)
        .into_iter()
        .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
}

impl History {
    pub fn of(context: &Context, package: &Package) -> Self {
        let (cache, workspace, Package { unit, record, .. }) = (context.cache(), &context.workspace, package);
        let checksums = record.artifacts.iter().filter_map(|artifact| match &artifact.body {
            Body::File { sha256, .. } => Some(sha256),
            Body::Link { .. } => None,
        });
        Self {
            passes: workspace.port(&unit.name).results(),
            key: checksum_of(&(record.key(), &record.artifacts, unit.files.checksum(), &unit.local_options)),
            failures: cache
                .dir()
                .join("failures")
                .join(checksum_of(&BTreeSet::from_iter(checksums)).as_str()),
            port: match &unit.port.path {
                PortPath::Shipped(name) => PortPath::argument_for(name).to_string_lossy().into_owned(),
                PortPath::Directory(dir) => dir.to_string_lossy().into_owned(),
            },
            workspace: workspace.dir().canonicalize().unwrap_or_else(|_| workspace.dir().to_owned()),
        }
    }

    fn completed_files(&self) -> impl Iterator<Item = (PathBuf, CheckRecord)> {
        records(&self.passes).filter_map(|file| {
            let (key, record) = files::read_json::<(Sha256, CheckRecord)>(&file)?;
            (key == self.key).then_some((file, record))
        })
    }

    /// The latest result of each check in each setting, where it passed or only skipped.
    pub fn completed(&self) -> Vec<CheckRecord> {
        let mut records: Vec<_> = self.completed_files().map(|(_, record)| record).collect();
        records.sort_by_key(|record| (record.setting.clone(), record.target.clone(), record.name.clone()));
        records
    }

    /// A check that panics the kernel, or hangs until it is stopped, leaves no result. An earlier pass must not stand in.
    pub fn forget(&self, is_run_again: impl Fn(&CheckRecord) -> bool) -> Result<()> {
        for (file, _) in self.completed_files().filter(|(_, record)| is_run_again(record)) {
            files::remove(&file)?;
        }
        Ok(())
    }

    fn failure_files(&self) -> Result<Vec<(PathBuf, OpenFailure)>> {
        let mut found = Vec::new();
        for file in records(&self.failures) {
            match files::read_json::<OpenFailure>(&file) {
                Some(open) if open.port == self.port || open.workspace == self.workspace => {
                    found.push((file, open))
                }
                None if file.exists() => {
                    return Err(Problem::new(format!(
                        "`{}`, the record of a failed check, is damaged",
                        file.display()
                    ))
                    .help("remove it, and run `loongsmith test` again on each machine"));
                }
                _ => {}
            }
        }
        Ok(found)
    }

    pub fn failures(&self) -> Result<Vec<OpenFailure>> {
        Ok(self.failure_files()?.into_iter().map(|(_, open)| open).collect())
    }

    pub fn record(&self, result: &CheckResult, argv: &[String]) -> Result<()> {
        let CheckResult { name, setting, target, .. } = result;
        let Some(check) = FailedCheck::of(result) else {
            let is_traced = !result.machine.limits.contains(&Limit::CrashesUnseen);
            for (file, open) in self.failure_files()? {
                let is_same = open.check.name == *name && open.check.setting == *setting;
                if result.status == Status::Pass && is_same && (is_traced || !open.is_hidden_crash) {
                    files::remove(&file)?;
                }
            }
            let file = self.passes.join(format!("{name}-{}.json", checksum_of(&(setting, target)).short()));
            return Ok(files::write_json(&file, &(&self.key, CheckRecord::from(result.clone())))?);
        };
        let open = OpenFailure {
            check,
            argv: argv.to_vec(),
            is_retired: false,
            is_hidden_crash: result.failure.as_ref().is_some_and(Failure::is_hidden_crash),
            port: self.port.clone(),
            workspace: self.workspace.clone(),
        };
        let id = checksum_of(&(setting, &self.port));
        Ok(files::write_json(&self.failures.join(format!("{name}-{}.json", id.short())), &open)?)
    }

    /// All checks that `setting` now has have run without a failure. Those that failed there and are gone cannot pass
    /// any more, so from now on a release names them instead of stopping.
    pub fn retire_others(&self, setting: &Setting, ran: &[CheckResult]) -> Result<()> {
        for (file, open) in self.failure_files()? {
            if open.check.setting == *setting && ran.iter().all(|result| result.name != open.check.name) {
                files::write_json(&file, &OpenFailure { is_retired: true, ..open })?;
            }
        }
        Ok(())
    }
}
