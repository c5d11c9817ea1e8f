//! A port's stages: those of its hardware, then its own.

use std::collections::BTreeMap;

use loongsmith_base::Result;
use loongsmith_report::Problem;
use tempfile::TempDir;

use crate::{
    amdgpu::{
        self,
        kfd::BuiltFor,
        topology::{Gpu, Topology},
    },
    library::{self, LibraryStage},
    probe::ProbeStage,
    report::{Report, Stages},
    runner::{self, Runner, Stack},
    settings::{Settings, StageSpec},
    stage::Stage,
    view::SystemView,
};

struct Examiner<'a> {
    system: &'a SystemView,
    stack: &'a Stack<'a>,
    settings: &'a Settings,
    /// Opened by the first probe.
    runner: Option<(Runner<'a>, TempDir)>,
}

pub fn examine_port(system: &SystemView, stack: &Stack) -> Result<Report> {
    let Stack { unit, installation, .. } = stack;
    let settings = &Settings::of(&unit.port)?.ok_or_else(|| {
        Problem::new(format!("{} has no stages for `doctor`", unit.name))
            .help("run `loongsmith doctor` without `--for`, or add a `[doctor]` table to its port.toml")
    })?;
    for stage in settings.stages() {
        library::owner(stage, unit)?;
    }

    let mut stages = Stages::default();
    if settings.hardware.is_some() {
        let built_for = settings.gpus_option.as_ref().and_then(|option| {
            let choices = &unit.port.recipe.options.get(option)?.get_ref().choices;
            let choices = choices.iter().map(|choice| choice.0.clone()).collect();
            Some(BuiltFor { option, list: installation.options.get(&**option)?, choices })
        });
        amdgpu::examine(&mut stages, system, built_for.as_ref())?;
    }
    let mut examiner = Examiner { system, stack, settings, runner: None };
    for stage in settings.stages() {
        stages.run(&stage.name, || examiner.examine(stage))?;
    }
    let machine = examiner.runner.and_then(|(runner, _)| runner.machine());
    let machine = machine.or_else(|| system.record.borrow().machine.clone());
    Ok(stages.finish(Some(unit.name.to_string()), system, machine))
}

impl Examiner<'_> {
    fn gpus(&self) -> Result<Vec<Gpu>> {
        if self.settings.hardware.is_none() {
            return Ok(Vec::new());
        }
        Ok(Topology::read(self.system)?.map(|topology| topology.gpus).unwrap_or_default())
    }

    fn examine(&mut self, stage: &StageSpec) -> Result<Stage> {
        let (system, stack) = (self.system, self.stack);
        let key = format!("{}/{}", stack.unit.name, stage.name);
        // A probe that failed here would blame the driver for what the sandbox hides.
        if stack.is_sandboxed && self.settings.hardware.is_some() && system.is_live() {
            let why = "an emulated machine cannot reach this machine's GPU";
            return system.run_or_replay(&key, || Ok(Stage::skipped(why)));
        }
        let record = system.record.borrow().clone();
        let recorded = record.installations.get(&*stack.unit.name);
        let is_other = recorded.is_some_and(|recorded| recorded.release != stack.installation.release);
        let Some(name) = &stage.library else {
            if is_other {
                return Ok(Stage::skipped("the saved machine's results are for another installation"));
            }
            return system.run_or_replay(&key, || self.probe(stage));
        };
        let gpus = self.gpus()?;
        let examine = |system: &SystemView| LibraryStage { system, stage, stack, gpus: &gpus }.examine(name);
        // The sandbox has its own library path, so the machine's says nothing about its probes.
        let was_sandboxed = record.results.contains_key(&key) && !is_other;
        if stack.is_sandboxed || was_sandboxed {
            return system.run_or_replay(&key, || examine(&SystemView::live()));
        }
        examine(system)
    }

    fn probe(&mut self, stage: &StageSpec) -> Result<Stage> {
        let Stack { unit, installation, config, .. } = self.stack;
        let names = self.settings.variables.iter();
        let mut env: BTreeMap<_, _> =
            names.filter_map(|name| Some((name.to_string(), self.system.variable(name)?))).collect();
        let targets = self.gpus()?.into_iter().filter(|gpu| gpu.is_visible).filter_map(|gpu| gpu.target);
        env.insert("GPUS".to_owned(), targets.collect::<Vec<_>>().join(" "));

        let (runner, scratch) = match &mut self.runner {
            Some(opened) => opened,
            empty => {
                if let Some(finding) = runner::unbuilt(self.stack)? {
                    return Ok(Stage::failed(finding));
                }
                let scratch = tempfile::Builder::new().prefix("loongsmith-doctor-").tempdir()?;
                empty.insert((Runner::open(self.stack, scratch.path())?, scratch))
            }
        };
        let step = config.cache.step(format!("{}: stage {}", unit.name, stage.name));
        let help = installation.help(unit, stage).unwrap_or_default();
        let result = ProbeStage { runner, stage, scratch: scratch.path(), env: &env, help }.examine()?;
        step.quietly();
        Ok(result)
    }
}
