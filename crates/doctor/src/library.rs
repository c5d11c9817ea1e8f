//! A rung that asks which file the loader takes for a library, and whether that one can drive the GPUs.

use std::path::{Path, PathBuf};

use crate::settings::PortRung;
use loongsmith_base::Result;
use loongsmith_build::Unit;
use loongsmith_elf::Loadability;
use loongsmith_report::{Finding, Problem, UnknownName};

use crate::{
    Installation, Rung, System,
    amdgpu::Gpu,
    loader::{self, Candidate, PATH_VARIABLE, Through},
    report::error,
};

pub struct Question<'a> {
    pub system: &'a System,
    pub rung: &'a PortRung,
    pub unit: &'a Unit,
    pub installation: &'a Installation,
    /// ROCr opens hidden GPUs too, so these are all of them.
    pub gpus: &'a [Gpu],
    /// Whether the probes get the ports' libraries from loongsmith, and not from the user's variables.
    pub is_sandboxed: bool,
}

/// The port that has the rung's library.
pub fn owner<'a>(rung: &'a PortRung, unit: &'a Unit) -> Result<&'a str> {
    let known = || unit.depends.iter().chain([&unit.name]);
    match &rung.from {
        Some(name) if !known().any(|known| known == name) => {
            let error = UnknownName::new("dependency", name, known());
            Err(Problem::new(format!("{error} in `from` of the rung {} of {}", rung.name, unit.name))
                .help(error.help()))
        }
        from => Ok(from.as_ref().unwrap_or(&unit.name)),
    }
}

fn place(rung: &PortRung, unit: &Unit, installation: &Installation, name: &str) -> Result<PathBuf> {
    Ok(installation.prefix(owner(rung, unit)?).join("lib").join(name))
}

/// Reads what the rung reads.
pub fn survey(system: &System, rung: &PortRung, unit: &Unit, installation: &Installation) -> Result<()> {
    if let Some(name) = &rung.library {
        Candidate::at(system, &place(rung, unit, installation, name)?, Through::Sandbox)?;
        loader::candidates(system, name)?;
    }
    Ok(())
}

impl Question<'_> {
    pub fn examine(&self, name: &str) -> Result<Rung> {
        let Self { system, rung, unit, installation, .. } = *self;
        let (owner, place) = (owner(rung, unit)?, place(rung, unit, installation, name)?);
        let ours = Candidate::at(system, &place, Through::Sandbox)?;
        let candidates = if self.is_sandboxed { Vec::new() } else { loader::candidates(system, name)? };
        let own_path = ours.as_ref().filter(|_| self.is_sandboxed);
        let taken = own_path.or(candidates.iter().find(|candidate| !candidate.is_foreign()));
        let cure = match (&ours, taken) {
            (None, _) => installation.how_to_get(unit),
            (Some(ours), _) if ours.loadability == Loadability::Invalid => installation.how_to_get(unit),
            (_, Some(Candidate { through: Through::Preload(list), .. })) => format!("take it out of {list}"),
            _ => installation.cure(unit, rung).unwrap_or_else(|| {
                format!("put `{}` first in `{PATH_VARIABLE}`", place.parent().unwrap_or(&place).display())
            }),
        };
        let whereabouts = match &ours {
            Some(ours) => format!("that of {owner} is `{}`", ours.file.display()),
            None => format!("{owner} has none at `{}`", place.display()),
        };

        let fault = match (taken, &ours) {
            (_, Some(ours)) if ours.loadability == Loadability::Invalid => Some(
                error("library-damaged", format!("the `{name}` of {owner} is not an ELF file"))
                    .at(ours.file.to_string_lossy())
                    .help(&cure),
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
                Some(finding.at(taken.file.to_string_lossy()).notes([route, whereabouts]).help(&cure))
            }
            (None, _) => {
                let path = system.variable(PATH_VARIABLE).filter(|path| !path.is_empty());
                let path = path.map_or("not set".to_owned(), |path| format!("`{path}`"));
                let finding = error("library-missing", format!("the loader finds no `{name}`"));
                Some(finding.notes([format!("{PATH_VARIABLE} is {path}"), whereabouts]).help(&cure))
            }
        };
        let help = if fault.is_some() { cure } else { format!("build {owner} from an earlier version") };
        let refusals = taken.into_iter().flat_map(|taken| self.refusals(&taken.file));
        let findings = refusals.map(|finding| finding.help(&help)).chain(fault).collect();
        let evidence = taken.map(|taken| format!("{}, through {}", taken.file.display(), taken.through));
        Ok(Rung::judged(evidence, findings))
    }

    fn refusals(&self, file: &Path) -> Vec<Finding> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let written = name.split_once(".so.").map_or("", |(_, version)| version);
        let version: Vec<u32> = written.split('.').map_while(|number| number.parse().ok()).collect();
        let mut findings = Vec::new();
        for refusal in self.rung.refuse.iter().filter(|refusal| version >= refusal.since) {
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
