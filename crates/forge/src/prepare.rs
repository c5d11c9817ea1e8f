//! From pinned sources and patches to the tree that builds start from.

use std::path::Path;

use loongsmith_base::{Result, Sha256, files};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Toolchain, host};
use serde::{Deserialize, Serialize};

use crate::{
    Forge, Plan, archive,
    edits::{self, Watch},
    fetch::{self, Download},
    inputs::Inputs,
    patch,
    port::{Driver, Origin, Source},
    tree,
    workspace::PortDirs,
};

/// The record of a finished tree.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prepared {
    inputs: Inputs,
    pub(crate) downloads: Vec<Download>,
    /// Each patch's name, and the sum of its text.
    pub patches: Vec<(String, Sha256)>,
}

impl Forge {
    /// Fetches, unpacks and patches, unless that is done already.
    pub fn prepare(&self, plan: &Plan) -> Result<Prepared> {
        let (dirs, inputs) = (self.workspace.port(&plan.name), plan.source_inputs());
        edits::adopt(&dirs)?;
        if let Some(old) = files::read_json::<Prepared>(&dirs.prepared())
            && old.inputs == inputs
            && old.patches.iter().all(|(_, sum)| dirs.patches().join(sum.as_str()).is_file())
            && edits::is_intact(&dirs.source())?
        {
            return Ok(old);
        }
        let mut downloads = Vec::new();
        for source in &plan.sources {
            downloads.push(match &source.origin {
                Origin::File(pinned) => Some(fetch::pinned(&self.cache, pinned)?),
                Origin::Git { urls, reference, commit } => Some(fetch::git::fetch(
                    &self.cache,
                    &self.given,
                    urls,
                    reference,
                    commit,
                    plan.port.base(),
                )?),
                Origin::Folder { .. } | Origin::Given { .. } => None,
            });
        }
        if !plan.patches.is_empty() {
            host::need(&self.cache, &[host::GIT])?;
        }
        edits::set_source_aside(&self.cache, &dirs)?;
        files::remove(&dirs.prepared())?;
        let watch = Watch::overwrite(&self.cache, &[dirs.source(), dirs.patches(), dirs.temporary()])?;
        files::renew(&dirs.source())?;
        files::renew(&dirs.patches())?;
        let step = self.cache.step(format!("{}: unpack and patch", self.title(plan)));
        for (at, (source, download)) in plan.sources.iter().zip(&downloads).enumerate() {
            self.place(plan, at, source, download.as_ref(), &dirs)?;
        }
        let mut downloads: Vec<_> = downloads.into_iter().flatten().collect();
        let mut patches = Vec::new();
        files::renew(&dirs.temporary())?;
        for patch in &plan.patches {
            let (text, download) = patch::load(&self.cache, plan, patch, &dirs.source())?;
            patch::apply(patch, &text, &dirs.source(), &dirs.temporary().join("patch"))?;
            let sum = Sha256::of(&text);
            files::write(&dirs.patches().join(sum.as_str()), text)?;
            patches.push((patch.name(), sum));
            downloads.extend(download);
        }
        watch.finish()?;
        let prepared = Prepared { inputs, downloads, patches };
        files::write_json(&dirs.prepared(), &prepared)?;
        step.finish();
        Ok(prepared)
    }

    /// What each step's lock file pins, by the step's place. That depends on the patched tree.
    pub(crate) fn fetch_locked(&self, plan: &Plan, toolchain: &Toolchain) -> Result<Vec<Option<Download>>> {
        let source = self.workspace.port(&plan.name).source();
        let for_step = |step: &crate::port::Step| match step.driver {
            Driver::Cargo => {
                let package = tree::inside(&source, &step.dir)?;
                fetch::crates::fetch(&self.cache, &self.given, toolchain, &source, &package)
            }
            Driver::Go => fetch::modules::fetch(&self.cache, &self.given, toolchain, &source, step),
            _ => Ok(None),
        };
        plan.steps.iter().map(for_step).collect()
    }

    fn unpack(&self, source: &Source, download: &Download, dir: &Path) -> Result<()> {
        let (mut file, mut name) = (self.cache.store().path(&download.sha256), &*download.name);
        let scratch = self.cache.scratch()?;
        if let Some(inner) = &source.inner {
            archive::unpack_some(&file, name, scratch.path(), 0, &|path| path == Path::new(&**inner))?;
            file = tree::inside(scratch.path(), inner)?;
            if !file.is_file() {
                return Err(Problem::failed(format!("`{name}` does not hold `{inner}`"))
                    .help("give `inner` the whole path that the archive lists"));
            }
            name = inner;
        }
        let wanted =
            |path: &Path| source.only.is_empty() || source.only.iter().any(|pattern| pattern.matches(path));
        archive::unpack_some(&file, name, dir, source.strip.unwrap_or(0), &wanted)
    }

    fn place(
        &self,
        plan: &Plan,
        at: usize,
        source: &Source,
        download: Option<&Download>,
        dirs: &PortDirs,
    ) -> Result<()> {
        let mut staged = dirs.temporary();
        files::renew(&staged)?;
        match download {
            None => plan.folders.get(&at).into_iter().try_for_each(|folder| folder.write(&staged))?,
            Some(download) if !source.unpack => {
                fs_err::copy(self.cache.store().path(&download.sha256), staged.join(&download.name))?;
            }
            Some(download) => {
                self.unpack(source, download, &staged)?;
                match &fs_err::read_dir(&staged)?.collect::<std::io::Result<Vec<_>>>()?[..] {
                    [] => {
                        return Err(Problem::failed(format!(
                            "nothing is left of `{}` after unpacking",
                            download.name
                        ))
                        .help("check the archive, and the source's `strip`"));
                    }
                    [only] if source.strip.is_none() && only.file_type()?.is_dir() => staged = only.path(),
                    _ => {}
                }
            }
        }
        Ok(files::merge(&staged, &tree::inside(&dirs.source(), &source.into)?)?)
    }
}
