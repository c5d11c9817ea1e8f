//! What a build gives. Testing and releasing read this, and never the sources or the build tree.

use std::path::PathBuf;

use loongsmith_base::{Result, Sha256, files, tree};
use loongsmith_toolchain::Toolchain;

use crate::{
    context::Context,
    driver,
    edits::{self, Watch},
    fingerprint::checksum_of,
    freshness::DirtyReason,
    gate::Audited,
    licences::{Collector, Licences},
    record::BuildRecord,
    source::prepare::prepare,
    unit::Unit,
    workspace::PortDirs,
};

const PATCHES: &str = "patches";
const INDEX: &str = "index.json";

/// A unit whose outputs are made and have passed the audit.
#[derive(Debug, Clone)]
pub struct Package<'a> {
    pub unit: &'a Unit,
    pub(crate) dirs: PortDirs,
    pub record: BuildRecord,
    pub audit: Audited,
    pub licences: Licences,
    /// Why this run built it; `None` if it was up to date.
    pub rebuilt: Option<DirtyReason>,
    /// Whether it has LoongArch code of its own, although no compilation went through the wrappers.
    pub has_unwrapped_code: bool,
}

impl Package<'_> {
    pub fn prefix(&self) -> PathBuf {
        self.dirs.prefix()
    }

    /// The file of one of the texts that `licences` lists.
    pub fn licence_text(&self, name: &str) -> PathBuf {
        self.dirs.licences().join(name)
    }

    pub fn patch_text(&self, checksum: &Sha256) -> PathBuf {
        self.dirs.package().join(PATCHES).join(checksum.as_str())
    }
}

/// Adds what checks and releases need beside the prefix. A recipe may ask for more of that without a new build.
pub(crate) fn complete(
    context: &Context,
    unit: &Unit,
    record: &BuildRecord,
    audit: &Audited,
    toolchain: &Toolchain,
) -> Result<Licences> {
    let (cache, dirs) = (context.cache(), context.dirs(unit));
    // `freshness` has made sure that the build tree is then as the build left it.
    if unit.checks_read_sources() && !edits::is_intact(&dirs.check_tree()) {
        let watch = Watch::overwrite(cache, &[dirs.check_tree()])?;
        files::remove(&dirs.check_tree())?;
        // Only a whole copy gets the name.
        let partial = dirs.0.join(format!("{}check-src", files::PARTIAL));
        files::remove(&partial)?;
        tree::copy(&dirs.tree(), &partial)?;
        fs_err::rename(partial, dirs.check_tree())?;
        watch.finish()?;
    }

    let own_files = unit.sources.is_empty().then(|| unit.files.checksum());
    let key = checksum_of(&(record, &unit.version, &unit.licence_files, own_files));
    if let Some((recorded, licences)) = files::read_json::<(Sha256, Licences)>(&dirs.package().join(INDEX))
        && recorded == key
        && edits::is_intact(&dirs.package())
    {
        return Ok(licences);
    }
    prepare(context, unit)?;
    let watch = Watch::overwrite(cache, &[dirs.package()])?;
    files::renew(&dirs.package())?;
    tree::copy(&dirs.patches(), &dirs.package().join(PATCHES))?;
    let mut collector = Collector::new(dirs.licences());
    if unit.sources.is_empty() && unit.layer.is_some() {
        // It is made of the toolchain's own files.
        collector.toolchain(toolchain)?;
    } else if unit.sources.is_empty() {
        let scratch = cache.scratch()?;
        unit.files.write(scratch.path())?;
        collector.sources(unit, scratch.path())?;
    } else {
        collector.sources(unit, &dirs.source())?;
    }
    if !audit.files.is_empty() {
        collector.toolchain(toolchain)?;
    }
    let mut drivers = Vec::new();
    for step in &unit.steps {
        if !drivers.contains(&(&step.driver, &step.settings)) {
            drivers.push((&step.driver, &step.settings));
            driver::of(step)?.collect_licences(context, unit, &record.downloads, &mut collector)?;
        }
    }
    files::write_json(&dirs.package().join(INDEX), &(key, &collector.licences))?;
    watch.finish()?;
    Ok(collector.licences)
}
