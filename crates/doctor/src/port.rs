//! A port's ladder: the rungs of its hardware, then its own.

use std::collections::BTreeMap;

use loongsmith_base::Result;
use loongsmith_build::{BuildConfig, Unit, Workspace};
use loongsmith_report::Problem;
use tempfile::TempDir;

use crate::{
    Installation, Report, Rung, Site, System,
    amdgpu::{self, Gpu, Served, Topology},
    library::{self, Question},
    probe::Trial,
    report::Climb,
    settings::{Ladder, PortRung},
    site::{self, Bench},
};

#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub unit: &'a Unit,
    /// It and its dependencies.
    pub units: &'a [Unit],
    pub installation: &'a Installation,
    pub config: &'a BuildConfig,
    pub workspace: &'a Workspace,
    pub site: Site<'a>,
}

struct Climber<'a> {
    system: &'a System,
    subject: Subject<'a>,
    ladder: &'a Ladder,
    /// Opened by the first probe.
    bench: Option<(Bench<'a>, TempDir)>,
}

pub fn examine_port(system: &System, subject: Subject) -> Result<Report> {
    let Subject { unit, installation, .. } = subject;
    let ladder = &Ladder::of(&unit.port)?.ok_or_else(|| {
        Problem::new(format!("{} has no rungs for `doctor`", unit.name))
            .help("run `loongsmith doctor` without `--for`, or add a `[doctor]` table to its port.toml")
    })?;
    ladder.rungs().try_for_each(|rung| library::owner(rung, unit).map(drop))?;

    let mut climb = Climb::default();
    if ladder.hardware.is_some() {
        let option = ladder.gpus_option.as_deref();
        let served = option.and_then(|name| {
            let (_, option) = unit.port.recipe.options.iter().find(|(known, _)| ***known == *name)?;
            let choices = option.get_ref().choices.iter().map(|choice| choice.0.clone());
            Some(Served::new(name, installation.options.get(name)?).among(choices.collect()))
        });
        amdgpu::climb(&mut climb, system, served.as_ref())?;
    }
    let mut climber = Climber { system, subject, ladder, bench: None };
    for rung in ladder.rungs() {
        climb.step(&rung.name, || climber.examine(rung))?;
    }
    let machine = climber.bench.and_then(|(bench, _)| bench.machine());
    let machine = machine.or_else(|| system.record.borrow().machine.clone());
    Ok(climb.finish(Some(unit.name.to_string()), system, machine))
}

impl Climber<'_> {
    fn gpus(&self) -> Result<Vec<Gpu>> {
        let topology = self.ladder.hardware.map(|_| Topology::read(self.system)).transpose()?.flatten();
        Ok(topology.map(|topology| topology.gpus).unwrap_or_default())
    }

    fn examine(&mut self, rung: &PortRung) -> Result<Rung> {
        let Subject { unit, installation, site, .. } = self.subject;
        let (system, key) = (self.system, format!("{}/{}", unit.name, rung.name));
        // A probe that failed here would blame the driver for what the sandbox hides.
        if matches!(site, Site::Sandboxed(_)) && self.ladder.hardware.is_some() && system.is_live() {
            return system.trial(
                &key,
                Some(|| Ok(Rung::skipped("an emulated machine cannot reach this machine's GPU"))),
            );
        }
        let is_other = matches!(site, Site::Recorded) && installation.differs_from_recorded(system, unit);
        let Some(name) = &rung.library else {
            if is_other {
                return Ok(Rung::skipped("the saved machine's results are for another installation"));
            }
            return system.trial(&key, (!matches!(site, Site::Recorded)).then_some(|| self.probe(rung)));
        };
        let gpus = self.gpus()?;
        let ask =
            |system, is_sandboxed| Question { system, rung, unit, installation, gpus: &gpus, is_sandboxed };
        // The sandbox has its own library path, so the machine's says nothing about its probes.
        let was_sandboxed = system.record.borrow().trials.contains_key(&key);
        match site {
            Site::Sandboxed(_) => {
                let here = System::live();
                system.trial(&key, Some(|| Question { system: &here, ..ask(system, true) }.examine(name)))
            }
            Site::Recorded if was_sandboxed && !is_other => system.trial(&key, None::<fn() -> Result<Rung>>),
            _ => ask(system, false).examine(name),
        }
    }

    fn probe(&mut self, rung: &PortRung) -> Result<Rung> {
        let Subject { unit, installation, config, .. } = self.subject;
        let given = self.ladder.variables.iter();
        let mut env: BTreeMap<_, _> =
            given.filter_map(|name| Some((name.to_string(), self.system.variable(name)?))).collect();
        let targets = self.gpus()?.into_iter().filter(|gpu| gpu.is_visible).filter_map(|gpu| gpu.target);
        env.insert("GPUS".to_owned(), targets.collect::<Vec<_>>().join(" "));

        let (bench, scratch) = match &mut self.bench {
            Some(opened) => opened,
            empty => {
                if let Some(finding) = site::unbuilt(&self.subject)? {
                    return Ok(Rung::failed(finding));
                }
                let scratch = tempfile::Builder::new().prefix("loongsmith-doctor-").tempdir()?;
                empty.insert((Bench::open(&self.subject, scratch.path())?, scratch))
            }
        };
        let step = config.cache.step(format!("{}: rung {}", unit.name, rung.name));
        let cure = installation.cure(unit, rung).unwrap_or_default();
        let result = Trial { bench, rung, scratch: scratch.path(), env: &env, cure }.examine()?;
        step.quietly();
        Ok(result)
    }
}
