//! A LoongArch host, which runs target programs as they are.

use std::path::{Path, PathBuf};

use loongsmith_base::{Cache, Result, Sha256, files};
use loongsmith_report::Problem;
use loongsmith_target::{Cpu, Feature, Features, Loader, World};
use loongsmith_toolchain::{Mount, host};

use crate::{
    limit::Limit,
    local::{Local, TOOLS},
    machine::{MachineConfig, MachineInfo, Target},
    probe,
};

/// `$RUNNER` where the kernel starts target programs.
pub(crate) const RUNNER_SCRIPT: &str = "#!/bin/sh\nexec \"$@\"\n";

/// A directory with the runner and the probes for real hardware.
pub(crate) fn tools(cache: &Cache) -> Result<PathBuf> {
    cache.make_once("machines", Sha256::of(format!("{RUNNER_SCRIPT} {}", probe::checksum())).short(), |dir| {
        files::write_script(&dir.join("runner"), RUNNER_SCRIPT)?;
        probe::write(dir)
    })
}

pub(crate) fn open(config: &MachineConfig) -> Result<Local> {
    if !host::IS_LOONGARCH {
        return Err(Problem::new(format!(
            "`--on native` needs a LoongArch machine, and this one is {}",
            std::env::consts::ARCH
        ))
        .help("use `--on emulator`, `--on vm` or `--on ssh:HOST`"));
    }
    let worlds = Loader::worlds(|loader| Path::new(loader).exists());
    let info = check_fit("native", &host::cpu()?, &worlds, host::page_size(), config.target)?;
    Ok(Local { info, ..unchecked(config)? })
}

/// The host without asking whether it fits: a machine may build for a better one.
pub(crate) fn unchecked(config: &MachineConfig) -> Result<Local> {
    Ok(Local {
        cache: config.cache.clone(),
        toolchain: config.toolchain.clone(),
        info: MachineInfo { name: "native".to_owned(), ..MachineInfo::default() },
        mounts: vec![Mount::read_only(tools(config.cache)?, TOOLS)],
        env: Vec::new(),
        binfmt: None,
        direct: true,
    })
}

/// Refuses real hardware that is below the target, and reports hardware that is above it. `worlds` are those whose
/// loader the machine has.
pub(crate) fn check_fit(
    name: &str,
    cpu: &Cpu,
    worlds: &[World],
    page_size: u64,
    target: &Target,
) -> Result<MachineInfo> {
    let chip = cpu.name.clone().unwrap_or_else(|| "unnamed CPU".to_owned());
    // No program depends on these two unless it asks for them.
    let used = |features: Features| features.without(Features::of(&[Feature::Lbt, Feature::Lvz]));
    let lacking = used(target.features).without(cpu.features);
    if !lacking.is_empty() {
        return Err(Problem::new(format!(
            "the {chip} of the machine `{name}` cannot run {}: it lacks {lacking}",
            target.name
        ))
        .help(format!("use `--profile {}`, or another machine", cpu.profile().name)));
    }
    if !worlds.contains(&target.world) {
        return Err(Problem::new(format!(
            "the machine `{name}` has no loader for {}-world programs",
            target.world
        ))
        .help("choose its world with `--world`, or use another machine"));
    }
    target.check_page_size(name, page_size)?;
    let surplus = used(cpu.features).without(target.features);
    let mut limits = Vec::new();
    if !surplus.is_empty() {
        limits.push(Limit::WiderCpu { chip: chip.clone(), surplus, target: target.name.clone() });
    }
    Ok(MachineInfo {
        name: name.to_owned(),
        cpu: chip,
        features: Some(cpu.features),
        page_size: Some(page_size),
        limits,
        simulated: None,
    })
}

#[cfg(test)]
mod tests {
    use loongsmith_target::{Model, Profile};

    use super::*;

    fn on(model: &str, profile: &str, world: World) -> Result<MachineInfo> {
        let target = Target {
            name: profile.to_owned(),
            features: Profile::named(profile).unwrap().features,
            world,
            page_size: None,
        };
        check_fit("native", &Model::named(model).unwrap().into(), &[World::New], 16 << 10, &target)
    }

    #[test]
    fn a_narrower_cpu_is_refused_and_a_wider_one_is_reported() {
        assert!(on("2K3000", "la464-lasx", World::New).unwrap_err().message.ends_with("it lacks lasx"));
        assert!(matches!(
            on("3A5000", "la464-lsx", World::New).unwrap().limits[..],
            [Limit::WiderCpu { .. }]
        ));
        assert!(on("3A6000", "la664-lasx", World::New).unwrap().limits.is_empty());
        assert!(on("3A6000", "la664-lasx", World::Old).unwrap_err().message.contains("old-world"));
    }
}
