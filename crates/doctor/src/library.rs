//! A stage that asks which file the loader takes for a library, and whether that one can drive the GPUs.

use std::path::{Path, PathBuf};

use loongsmith_base::Result;
use loongsmith_build::Unit;
use loongsmith_elf::Loadability;
use loongsmith_report::{Finding, Problem, UnknownName};

use crate::{
    amdgpu::topology::Gpu,
    loader::{self, Candidate, PATH_VARIABLE, Through},
    runner::Stack,
    settings::StageSpec,
    stage::{Stage, error},
    view::SystemView,
};

pub struct LibraryStage<'a> {
    pub system: &'a SystemView,
    pub stage: &'a StageSpec,
    pub stack: &'a Stack<'a>,
    /// ROCr opens hidden GPUs too, so these are all of them.
    pub gpus: &'a [Gpu],
}

/// The port that has the stage's library.
pub fn owner<'a>(stage: &'a StageSpec, unit: &'a Unit) -> Result<&'a str> {
    let known = || unit.depends.iter().chain([&unit.name]);
    match &stage.from {
        Some(name) if !known().any(|known| known == name) => {
            let error = UnknownName::new("dependency", name, known());
            Err(Problem::new(format!("{error} in `from` of the stage {} of {}", stage.name, unit.name))
                .help(error.help()))
        }
        from => Ok(from.as_ref().unwrap_or(&unit.name)),
    }
}

fn library_path(stage: &StageSpec, stack: &Stack, name: &str) -> Result<PathBuf> {
    Ok(stack.installation.prefix(owner(stage, stack.unit)?).join("lib").join(name))
}

/// Reads what the stage reads.
pub fn read_all(system: &SystemView, stage: &StageSpec, stack: &Stack) -> Result<()> {
    if let Some(name) = &stage.library {
        Candidate::at(system, &library_path(stage, stack, name)?, Through::Sandbox)?;
        loader::candidates(system, name)?;
    }
    Ok(())
}

impl LibraryStage<'_> {
    pub fn examine(&self, name: &str) -> Result<Stage> {
        let Self { system, stage, stack, .. } = *self;
        let Stack { unit, installation, .. } = stack;
        let (owner, place) = (owner(stage, unit)?, library_path(stage, stack, name)?);
        let ours = Candidate::at(system, &place, Through::Sandbox)?;
        // Probes in the sandbox get the ports' libraries from loongsmith, and not from the user's variables.
        let candidates = if stack.is_sandboxed { Vec::new() } else { loader::candidates(system, name)? };
        let taken = if stack.is_sandboxed {
            ours.as_ref()
        } else {
            candidates.iter().find(|candidate| !candidate.is_foreign())
        };
        let fix = match (&ours, taken) {
            (None, _) => installation.help_if_missing(unit),
            (Some(ours), _) if ours.loadability == Loadability::Invalid => installation.help_if_missing(unit),
            (_, Some(Candidate { through: Through::Preload(list), .. })) => format!("take it out of {list}"),
            _ => installation.help(unit, stage).unwrap_or_else(|| {
                format!("put `{}` first in `{PATH_VARIABLE}`", place.parent().unwrap_or(&place).display())
            }),
        };
        let location = match &ours {
            Some(ours) => format!("that of {owner} is `{}`", ours.file.display()),
            None => format!("{owner} has none at `{}`", place.display()),
        };

        let fault = match (taken, &ours) {
            (_, Some(ours)) if ours.loadability == Loadability::Invalid => Some(
                error("library-damaged", format!("the `{name}` of {owner} is not an ELF file"))
                    .at(ours.file.to_string_lossy())
                    .help(&fix),
            ),
            (Some(taken), Some(ours)) if taken.file == ours.file => None,
            (_, Some(ours)) if ours.is_foreign() => Some(
                error("library-foreign", format!("the `{name}` of {owner} is for another architecture"))
                    .at(ours.file.to_string_lossy())
                    .help("run this on the LoongArch machine"),
            ),
            (Some(taken), _) => {
                let verb = if ours.is_some() { "hides" } else { "loads in the place of" };
                let finding = error("library-hidden", format!("another `{name}` {verb} that of {owner}"));
                let route = format!("the loader finds it through {}", taken.through);
                Some(finding.at(taken.file.to_string_lossy()).notes([route, location]).help(&fix))
            }
            (None, _) => {
                let path = system.variable(PATH_VARIABLE).filter(|path| !path.is_empty());
                let path = path.map_or("not set".to_owned(), |path| format!("`{path}`"));
                let finding = error("library-missing", format!("the loader finds no `{name}`"));
                Some(finding.notes([format!("{PATH_VARIABLE} is {path}"), location]).help(&fix))
            }
        };
        let help = if fault.is_some() { fix } else { format!("build {owner} from an earlier version") };
        let (mut evidence, mut findings) = (None, Vec::new());
        if let Some(taken) = taken {
            evidence = Some(format!("{}, through {}", taken.file.display(), taken.through));
            findings.extend(self.refusals(&taken.file).into_iter().map(|finding| finding.help(&help)));
        }
        Ok(Stage::with_findings(evidence, findings.into_iter().chain(fault)))
    }

    fn refusals(&self, file: &Path) -> Vec<Finding> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let written = name.split_once(".so.").map_or("", |(_, version)| version);
        let version: Vec<u32> = written.split('.').map_while(|number| number.parse().ok()).collect();
        let mut findings = Vec::new();
        for refusal in self.stage.refuse.iter().filter(|refusal| version >= refusal.since) {
            let refused = self.gpus.iter().filter(|gpu| refusal.doorbell_types.contains(&gpu.doorbell));
            let refused: Vec<_> = refused.map(Gpu::to_string).collect();
            if !refused.is_empty() {
                let finding = error("library-refuses-gpu", &*refusal.cause).at(file.to_string_lossy());
                findings.push(finding.note(format!("this library is version {written}")).notes(refused));
            }
        }
        findings
    }
}
