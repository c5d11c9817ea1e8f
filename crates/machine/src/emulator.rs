//! QEMU's user mode, cut down to the target's CPU.

use std::path::{Path, PathBuf};

use loongsmith_base::{Result, Sha256, files, process, shell};
use loongsmith_report::Problem;
use loongsmith_target::{Feature, Features, World};
use loongsmith_toolchain::{Mount, Package, Sandbox, View, unpack};
use serde::{Deserialize, Serialize};

use crate::{
    crash::Signal,
    kind::MachineKind,
    limit::Limit,
    local::{Local, TOOLS},
    machine::{MachineConfig, MachineInfo, Target},
    probe, settings,
};

pub(crate) const QEMU: &str = "/loongsmith/qemu-loongarch64";
const QEMU_IN_PACKAGE: &str = "usr/bin/qemu-loongarch64";
const C_LIBRARIES: [&str; 4] = ["usr/lib/loongarch64-linux-gnu", "usr/lib64", "lib64", "lib"];

/// What one QEMU makes of one target.
#[derive(Serialize, Deserialize)]
struct Emulation {
    version: String,
    cpu: String,
    runs: Features,
    c_library_traps: bool,
}

pub(crate) fn open(config: &MachineConfig) -> Result<Local> {
    let MachineConfig { cache, toolchain, target, .. } = *config;
    refuse_old_world(target)?;
    let qemu = find_qemu(config)?;
    let sysroot = shell::text(toolchain.sysroot().dir_in_sandbox())?;
    let mut bare = toolchain.sandbox(View::Closed);
    bare.mounts.push(Mount::read_only(&qemu, QEMU));

    let stamp = fs_err::metadata(&qemu).map(|file| (file.len(), file.modified().ok()))?;
    let key = format!("{qemu:?} {stamp:?} {sysroot} {:?} {}", target.features, include_str!("binfmt.sh"));
    let dir = cache.make_once("machines", Sha256::of(key).short(), |dir| {
        probe::write(dir)?;
        let mut sandbox = bare.clone();
        sandbox.mounts.push(Mount::read_only(dir, TOOLS));
        let emulation = measure(config, &sandbox, sysroot)?;
        // The CPU is an argument, not a variable, so that a program that clears its environment stays on it.
        let start = shell::join([QEMU, "-cpu", &emulation.cpu, "-L", sysroot]);
        for (name, script) in [("runner", include_str!("runner.sh")), ("binfmt", include_str!("binfmt.sh"))] {
            files::write_script(&dir.join(name), script.replace("EMULATOR", &start))?;
        }
        Ok(files::write_json(&dir.join("emulation.json"), &emulation)?)
    })?;
    let emulation: Emulation = files::read_json(&dir.join("emulation.json")).ok_or_else(|| {
        Problem::new(format!("`{}` is damaged", dir.display())).help("remove it and run the command again")
    })?;

    let mut local = Local {
        cache: cache.clone(),
        toolchain: toolchain.clone(),
        info: MachineInfo {
            name: "emulator".to_owned(),
            cpu: format!("{}, -cpu {}", emulation.version, emulation.cpu),
            limits: limits(config, &emulation),
            ..MachineInfo::default()
        },
        mounts: vec![Mount::read_only(qemu, QEMU), Mount::read_only(dir, TOOLS)],
        env: vec![("QEMU_CPU", emulation.cpu.clone().into()), ("QEMU_LD_PREFIX", sysroot.into())],
        binfmt: None,
        direct: true,
    };
    choose_how_programs_start(&mut local, &emulation)?;
    Ok(local)
}

pub(crate) fn refuse_old_world(target: &Target) -> Result<()> {
    match target.world {
        World::New => Ok(()),
        World::Old => Err(Problem::new("QEMU cannot run old-world programs")
            .help("use an old-world machine: `--on ssh:HOST`")),
    }
}

fn find_qemu(config: &MachineConfig) -> Result<PathBuf> {
    if let Some(own) = std::env::var_os("LOONGSMITH_QEMU").filter(|path| !path.is_empty()) {
        return fs_err::canonicalize(own).map_err(|error| Problem::from(error).during("`LOONGSMITH_QEMU`"));
    }
    let in_root = config.toolchain.root().join(QEMU_IN_PACKAGE);
    if config.toolchain.is_managed() {
        return Ok(in_root);
    }
    // Debian links it statically, so it runs on any host.
    let package = unpack(config.cache, || Package::named(config.cache, &["qemu-user"]));
    Ok(package
        .map_err(|problem| problem.note("`LOONGSMITH_QEMU` can name your own qemu-loongarch64"))?
        .join(QEMU_IN_PACKAGE))
}

/// The `-cpu` values that may stand for these features, narrowest first.
pub(crate) fn cpu_candidates(features: Features) -> [String; 2] {
    let off =
        |feature: Feature| if features.has(feature) { String::new() } else { format!(",{feature}=off") };
    ["la464", "max"].map(|model| format!("{model}{}{}", off(Feature::Lsx), off(Feature::Lasx)))
}

fn measure(config: &MachineConfig, sandbox: &Sandbox, sysroot: &str) -> Result<Emulation> {
    let banner = process::capture(
        &mut sandbox.command([QEMU, "--version"])?,
        "the emulator does not start in the sandbox",
    )?;
    let version = format!("QEMU {}", banner.split_whitespace().nth(2).unwrap_or_default());
    let wanted = config.target.features.common(probe::probed());
    let mut lacking = wanted;
    for cpu in cpu_candidates(config.target.features) {
        let Some(runs) = probe::run(sandbox, TOOLS, &[QEMU, "-cpu", &cpu], probe::probed())? else {
            continue;
        };
        lacking = wanted.without(runs);
        if lacking.is_empty() {
            let c_library_traps = c_library_traps(config, sandbox, &[QEMU, "-cpu", &cpu, "-L", sysroot])?;
            return Ok(Emulation { version, cpu, runs, c_library_traps });
        }
    }
    Err(Problem::new(format!("{version} cannot represent {}: it does not run {lacking}", config.target.name))
        .help("use a newer QEMU, or a board with `--on ssh:HOST`"))
}

/// glibc can be run as a program, which starts up as any other does.
fn c_library_traps(config: &MachineConfig, sandbox: &Sandbox, qemu: &[&str]) -> Result<bool> {
    let sysroot = config.toolchain.sysroot();
    let mut libraries = C_LIBRARIES.iter().map(|dir| Path::new(dir).join("libc.so.6"));
    let Some(library) = libraries.find(|library| sysroot.dir().join(library).exists()) else {
        return Ok(false);
    };
    let inside = sysroot.dir_in_sandbox().join(library);
    let mut command = sandbox.command(qemu.iter().copied().chain([shell::text(&inside)?]))?;
    Ok(process::shell_status(process::output(&mut command)?.status) == Signal::Ill.status())
}

fn limits(config: &MachineConfig, emulation: &Emulation) -> Vec<Limit> {
    let mut limits = probe::limits(MachineKind::Emulator, emulation.runs, config.target);
    if emulation.c_library_traps {
        limits.insert(0, Limit::CLibraryAboveTarget { target: config.target.name.clone() });
    }
    limits
}

/// A private binfmt rule if the kernel has them, else the host's handler if it honours the CPU, else the runner alone.
fn choose_how_programs_start(local: &mut Local, emulation: &Emulation) -> Result<()> {
    let started_directly = |local: &Local, features: Features| {
        let mut sandbox = local.toolchain.sandbox(View::Closed);
        local.equip(&mut sandbox);
        probe::run(&sandbox, TOOLS, &[], features)
    };
    if settings::is_on("LOONGSMITH_BINFMT")? {
        local.binfmt = Some(Path::new(TOOLS).join("binfmt"));
        if matches!(started_directly(local, Features::NONE), Ok(Some(_))) {
            return Ok(());
        }
        local.binfmt = None;
    }
    let runs = started_directly(local, probe::probed())?;
    local.direct = runs == Some(emulation.runs);
    local.info.limits.push(match runs {
        _ if local.direct => Limit::HostBinfmt,
        Some(_) => Limit::HostBinfmtIgnoresCpu,
        None => Limit::NoBinfmt,
    });
    Ok(())
}
