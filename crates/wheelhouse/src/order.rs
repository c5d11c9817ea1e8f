//! What a wheelhouse is asked to be, and the pins that follow from that.

use std::path::{Path, PathBuf};

use loongsmith_base::{Result, Sha256, files, parallel};
use loongsmith_build::{Context, Graph, Request, engine_checksum, plan, source::pypi::Listed};
use loongsmith_recipe::shipped_checksum;
use loongsmith_release::{Manifest, Release};
use loongsmith_report::Problem;
use loongsmith_wheel::{PackageName, Python, Version};

use crate::{
    diagnosis,
    index::{Files, Index},
    lock::{self, Difference, Own, Pin},
    requirements::{Line, Requirements, file_name, local_files},
    resolver::{self, AREA, Question},
    table::Table,
};

pub struct Order {
    pub requirements: Requirements,
    pub python: Python,
    /// The port of that Python.
    pub interpreter: PathBuf,
    pub table: Table,
    /// The platform, and the user's own ports with their settings.
    pub request: Request,
    /// Where it is checked, in words.
    pub machine: String,
    /// Whether to resolve anew what the cache has an answer to.
    pub upgrade: bool,
}

impl Order {
    /// These ports beside the user's.
    pub(crate) fn plan(&self, more: impl IntoIterator<Item = PathBuf>) -> Result<Graph> {
        let ports = self.request.ports.iter().cloned().chain(more).collect();
        plan(&Request { ports, ..self.request.clone() })
    }

    pub(crate) fn checksum(&self) -> Result<Sha256> {
        let units = self.plan(self.table.own_ports())?;
        let units = Vec::from_iter(
            units.iter().map(|unit| (unit.source_fingerprint(), unit.files.checksum(), &unit.options)),
        );
        let order = (
            self.requirements.checksum()?,
            self.python.to_string(),
            &self.table,
            self.request.platform,
            &self.machine,
        );
        // Another loongsmith may carry another OpenSSL, or build the same sources differently.
        let engine = engine_checksum(self.request.platform.profile);
        let maker = (env!("CARGO_PKG_VERSION"), engine, shipped_checksum());
        Ok(Sha256::of(serde_json::json!((order, units, maker)).to_string()))
    }

    /// The release in `out`, if that is this very wheelhouse and is whole.
    pub fn finished(&self, out: &Path) -> Result<Option<(Manifest, Vec<Difference>)>> {
        let Some(own) = lock::read_own(&out.join(lock::FILE)).filter(|_| !self.upgrade) else {
            return Ok(None);
        };
        if own.order != Some(self.checksum()?) {
            return Ok(None);
        }
        let release = Release::open(out)?;
        release.require_intact()?;
        Ok(Some((release.manifest, own.differences)))
    }

    /// One file for each project. `provided` are the wheels of the user's ports.
    pub(crate) fn pins(
        &self,
        context: &Context,
        index: &Index,
        provided: &[(Pin, PathBuf)],
    ) -> Result<(Vec<Pin>, Own)> {
        let (mut pins, own) = match &self.requirements.lock {
            Some(file) => self.read_lock(index, file, provided)?,
            None => self.resolve_once(context, index, provided)?,
        };
        pins.extend(provided.iter().map(|(pin, _)| pin.clone()));
        pins.sort_by(|one, other| one.name.cmp(&other.name));
        Ok((pins, own))
    }

    fn read_lock(&self, index: &Index, file: &Path, provided: &[(Pin, PathBuf)]) -> Result<(Vec<Pin>, Own)> {
        let (mut locked, own) = lock::read(file, self.python)?;
        locked.retain(|one| provided.iter().all(|(pin, _)| pin.name != one.name));
        let pin = |one: &lock::Locked| {
            let mut files = Files::new(&one.name, &one.version, one.files.clone(), self.python);
            if let (Some(_), [Listed { file, url, sha256: Some(sha256), .. }]) = (&own, &files.all[..]) {
                let (name, version, url) = (one.name.clone(), one.version.clone(), Some(url.to_string()));
                return Ok((Pin { name, version, file: file.clone(), url, sha256: sha256.clone() }, None));
            }
            // A lock for another machine may list only that machine's wheel.
            if files.to_run().is_none() || files.reference().is_some() && files.sdist().is_none() {
                files.all.extend(index.files(&one.name, &one.version)?.all);
                if let Some(source) = files.sdist() {
                    index.cache.reporter.say(&format!(
                        "note: the lock has no hash of `{}`, so the index's is used",
                        source.file
                    ));
                }
            }
            self.choose(index, &one.name, &one.version, files)
        };
        let chosen = parallel::map(&locked, pin).into_iter().collect::<Result<Vec<_>>>()?;
        let (pins, found) = gather(chosen);
        Ok((pins, own.unwrap_or(found)))
    }

    /// An answer is kept, so that a second run builds the same versions.
    fn resolve_once(
        &self,
        context: &Context,
        index: &Index,
        provided: &[(Pin, PathBuf)],
    ) -> Result<(Vec<Pin>, Own)> {
        let wheels = Vec::from_iter(provided.iter().map(|(pin, _)| &pin.sha256));
        let config = index.config()?;
        let sources = (&config.indexes, &config.find_links, local_files(&config.find_links));
        let key =
            Sha256::of(format!("{} {} {wheels:?} {sources:?}", self.requirements.checksum()?, self.python));
        let file = context.cache().area(&format!("{AREA}/answers"))?.join(key.short());
        if let Some(answer) = files::read_json(&file).filter(|_| !self.upgrade) {
            return Ok(answer);
        }
        let step = context.cache().step("resolve the requirements");
        let answer = self.resolve(context, index, provided)?;
        files::write_json(&file, &answer)?;
        step.finish();
        Ok(answer)
    }

    fn resolve(
        &self,
        context: &Context,
        index: &Index,
        provided: &[(Pin, PathBuf)],
    ) -> Result<(Vec<Pin>, Own)> {
        let Requirements { lines, constraints, pre_releases, .. } = &self.requirements;
        let applies = |line: &&Line| self.python.applies(&line.requirement, &[]);
        let texts = |lines: &[Line]| {
            Vec::from_iter(lines.iter().filter(applies).map(|line| line.requirement.to_string()))
        };
        let mut question = Question {
            requirements: texts(lines),
            constraints: texts(constraints),
            pre_releases: *pre_releases,
            ..Question::default()
        };
        for (pin, file) in provided {
            question.requirements.push(pin.to_string());
            question.archives.push((pin.file.clone(), file.clone()));
        }
        let (scratch, mut named) = (context.cache().scratch()?, Vec::new());
        for (line, url) in lines
            .iter()
            .chain(constraints)
            .filter(applies)
            .filter_map(|line| Some((line, line.archive.clone()?)))
        {
            let mut listed = Listed::new(file_name(&url), url, None);
            let saved = scratch.path().join(named.len().to_string());
            index.download(&listed, &saved).map_err(|problem| problem.during(&line.place))?;
            listed.sha256 = Some(context.cache().import(&saved, &listed.file)?);
            question.archives.push((listed.file.clone(), saved));
            named.push((&line.requirement.name, listed));
        }
        let is_indexed = |line: &&Line| {
            line.archive.is_none() && provided.iter().all(|(pin, _)| pin.name != line.requirement.name)
        };
        let mut versions = resolver::resolve(context, index, &question).map_err(|problem| {
            diagnosis::unresolved(
                problem,
                index,
                &Vec::from_iter(lines.iter().filter(applies).filter(is_indexed)),
            )
        })?;
        versions.retain(|(name, _)| provided.iter().all(|(pin, _)| pin.name != *name));
        let pin = |(name, version): &(PackageName, Version)| {
            let files = match named.iter().find(|(own, _)| *own == name) {
                Some((_, listed)) => Files::new(name, version, vec![listed.clone()], self.python),
                None => index.files(name, version)?,
            };
            self.choose(index, name, version, files)
        };
        Ok(gather(parallel::map(&versions, pin).into_iter().collect::<Result<_>>()?))
    }

    /// The file to ship or to build, and if it is not built, the native modules that this costs.
    fn choose(
        &self,
        index: &Index,
        name: &PackageName,
        version: &Version,
        mut files: Files,
    ) -> Result<Chosen> {
        let Requirements { lines, constraints, only_binary, no_binary, .. } = &self.requirements;
        let own = || lines.iter().chain(constraints).filter(|line| line.requirement.name == *name);
        let hashed =
            own().find(|line| !line.hashes.is_empty() && self.python.applies(&line.requirement, &[]));
        let is_allowed = |sha256: &Sha256| hashed.is_none_or(|line| line.hashes.contains(sha256));
        let reference = files.reference().cloned();
        files.all.retain(|listed| listed.sha256.as_ref().is_none_or(is_allowed));
        let listed = if no_binary.contains(name.as_ref()) {
            files.sdist()
        } else if only_binary.contains(name.as_ref()) {
            files.pure().or(files.prebuilt())
        } else {
            files.to_run()
        };
        let pin =
            listed.map(|listed| index.pin(&files, listed)).transpose()?.filter(|pin| is_allowed(&pin.sha256));
        let Some(pin) = pin else {
            return Err(match hashed {
                Some(line) => Problem::failed(format!(
                    "{}: no hash of {name}=={version} is that of its source or a pure wheel",
                    line.place
                ))
                .help("add the hash of its source distribution"),
                None => diagnosis::no_source(&format!("{name}=={version}")),
            });
        };
        files.all.extend(reference);
        let modules = if pin.is_source() { None } else { index.reference_modules(&files)? };
        Ok((pin, modules))
    }
}

type Chosen = (Pin, Option<Vec<String>>);

fn gather(chosen: Vec<Chosen>) -> (Vec<Pin>, Own) {
    let not_built =
        chosen.iter().filter_map(|(pin, modules)| Some((pin.name.clone(), modules.clone()?))).collect();
    (chosen.into_iter().map(|(pin, _)| pin).collect(), Own { not_built, ..Own::default() })
}
