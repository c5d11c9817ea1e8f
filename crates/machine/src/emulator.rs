//! QEMU's user mode, cut down to the target's CPU.

use std::path::{Path, PathBuf};

use loongsmith_isa::{Feature, Features, World};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Mount, Package, Result, Sandbox, Sha256, View, files, process, shell, unpack};
use serde::{Deserialize, Serialize};

use crate::{Facts, Local, Setting, Target, local::TOOLS, probe};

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

pub(crate) fn open(setting: &Setting) -> Result<Local> {
    let Setting { home, toolchain, target, .. } = *setting;
    refuse_old_world(target)?;
    let qemu = find_qemu(setting)?;
    let sysroot = toolchain.packages().is_none().then(|| toolchain.target_root()).transpose()?;
    let sysroot = sysroot.as_deref().map_or(Ok("/"), shell::text)?;
    let mut bare = toolchain.sandbox(View::Closed);
    bare.mounts.push(Mount::read_only(&qemu, QEMU));

    let stamp = fs_err::metadata(&qemu).map(|file| (file.len(), file.modified().ok()))?;
    let key = format!("{qemu:?} {stamp:?} {sysroot} {:?} {}", target.features, include_str!("binfmt.sh"));
    let dir = home.make_once("machines", Sha256::of(key).short(), |dir| {
        probe::write(dir)?;
        let mut sandbox = bare.clone();
        sandbox.mounts.push(Mount::read_only(dir, TOOLS));
        let emulation = measure(setting, &sandbox, sysroot)?;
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
        home: home.clone(),
        toolchain: toolchain.clone(),
        facts: Facts {
            name: "emulator".to_owned(),
            cpu: format!("{}, -cpu {}", emulation.version, emulation.cpu),
            limits: limits(setting, &emulation),
            simulated: None,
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

fn find_qemu(setting: &Setting) -> Result<PathBuf> {
    if let Some(own) = std::env::var_os("LOONGSMITH_QEMU").filter(|path| !path.is_empty()) {
        return fs_err::canonicalize(own).map_err(|error| Problem::from(error).during("`LOONGSMITH_QEMU`"));
    }
    let in_root = setting.toolchain.root().join(QEMU_IN_PACKAGE);
    if setting.toolchain.packages().is_some() {
        return Ok(in_root);
    }
    // Debian links it statically, so it runs on any host.
    let package = unpack(setting.home, || Package::named(setting.home, &["qemu-user"]));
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

fn measure(setting: &Setting, sandbox: &Sandbox, sysroot: &str) -> Result<Emulation> {
    let banner = process::capture(
        &mut sandbox.command([QEMU, "--version"])?,
        "the emulator does not start in the sandbox",
    )?;
    let version = format!("QEMU {}", banner.split_whitespace().nth(2).unwrap_or_default());
    let wanted = setting.target.features.common(probe::probed());
    let mut lacking = wanted;
    for cpu in cpu_candidates(setting.target.features) {
        let Some(runs) = probe::run(sandbox, TOOLS, &[QEMU, "-cpu", &cpu], probe::probed())? else {
            continue;
        };
        lacking = wanted.without(runs);
        if lacking.is_empty() {
            let c_library_traps = c_library_traps(setting, sandbox, &[QEMU, "-cpu", &cpu, "-L", sysroot])?;
            return Ok(Emulation { version, cpu, runs, c_library_traps });
        }
    }
    Err(Problem::new(format!(
        "{version} cannot represent {}: it does not run {lacking}",
        setting.target.name
    ))
    .help("use a newer QEMU, or a board with `--on ssh:HOST`"))
}

/// glibc can be run as a program, which starts up as any other does.
fn c_library_traps(setting: &Setting, sandbox: &Sandbox, qemu: &[&str]) -> Result<bool> {
    const SIGILL: u8 = 128 + 4;
    let root = setting.toolchain.target_root()?;
    let mut libraries = C_LIBRARIES.iter().map(|dir| Path::new(dir).join("libc.so.6"));
    let Some(library) = libraries.find(|library| root.join(library).exists()) else { return Ok(false) };
    let inside = if setting.toolchain.packages().is_some() { Path::new("/") } else { &root }.join(library);
    let mut command = sandbox.command(qemu.iter().copied().chain([shell::text(&inside)?]))?;
    Ok(process::shell_status(process::output(&mut command)?.status) == SIGILL)
}

fn limits(setting: &Setting, emulation: &Emulation) -> Vec<String> {
    let name = &setting.target.name;
    let mut limits = Vec::new();
    if emulation.c_library_traps {
        limits.push(format!(
            "the toolchain's C library cannot represent {name}: it needs more than that CPU has, so programs linked to it \
             stop with SIGILL; use `--toolchain` and `--sysroot` with one built for that CPU"
        ));
    }
    limits.extend(probe::limits("emulator", emulation.runs, setting.target));
    limits
}

/// A private binfmt rule if the kernel has them, else the host's handler if it honours the CPU, else the runner alone.
fn choose_how_programs_start(local: &mut Local, emulation: &Emulation) -> Result<()> {
    let started_directly = |local: &Local, features: Features| {
        let mut sandbox = local.toolchain.sandbox(View::Closed);
        local.equip(&mut sandbox);
        probe::run(&sandbox, TOOLS, &[], features)
    };
    if private_binfmt_is_allowed()? {
        local.binfmt = Some(Path::new(TOOLS).join("binfmt"));
        if matches!(started_directly(local, Features::NONE), Ok(Some(_))) {
            return Ok(());
        }
        local.binfmt = None;
    }
    let runs = started_directly(local, probe::probed())?;
    local.direct = runs == Some(emulation.runs);
    let limit = match runs {
        _ if local.direct => {
            "programs that target programs start run on the host's binfmt handler, which drops the profile's CPU if they \
             clear `QEMU_CPU`"
        }
        Some(_) => {
            "the host's binfmt handler ignores `QEMU_CPU`, so the profile is not enforced on LoongArch programs that \
             start without `$RUNNER`"
        }
        None => {
            "no binfmt handler is to be had, so LoongArch programs start only through `$RUNNER`: they cannot start other \
             LoongArch programs, and scripts and builds cannot run them by name"
        }
    };
    local.facts.limits.push(limit.to_owned());
    Ok(())
}

fn private_binfmt_is_allowed() -> Result<bool> {
    match std::env::var("LOONGSMITH_BINFMT").unwrap_or_default().to_ascii_lowercase().as_str() {
        "" | "on" | "1" => Ok(true),
        "off" | "0" => Ok(false),
        other => {
            Err(Problem::new(format!("`LOONGSMITH_BINFMT` is `{other}`")).help("set it to `on` or `off`"))
        }
    }
}
