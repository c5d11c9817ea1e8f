//! Finding the options that make a QEMU most like the target, by trying them.

use std::path::Path;

use loongsmith_base::{Result, process, shell};
use loongsmith_report::Problem;
use loongsmith_target::{Feature, Features, World};
use loongsmith_toolchain::Sandbox;
use serde::{Deserialize, Serialize};

use crate::{
    crash::Signal,
    local::TOOLS,
    machine::{DEFAULT_PAGE_SIZE, MachineConfig},
    probe::{self, Probed},
};

pub(crate) const QEMU: &str = "/loongsmith/qemu-loongarch64";
const C_LIBRARIES: [&str; 4] = ["usr/lib/loongarch64-linux-gnu", "usr/lib64", "lib64", "lib"];

/// What one QEMU makes of one target.
#[derive(Serialize, Deserialize)]
pub(crate) struct Emulation {
    pub(crate) version: String,
    pub(crate) cpu: String,
    /// These are arguments, not variables, so that a program that clears its environment keeps them.
    pub(crate) argv: Vec<String>,
    pub(crate) probed: Probed,
    pub(crate) has_execve: bool,
    pub(crate) has_count: bool,
    pub(crate) c_library_traps: bool,
}

/// The `-cpu` values that may stand for these features in any build of QEMU, narrowest first.
pub(crate) fn portable_cpus(features: Features) -> [String; 2] {
    let lacking = Features::of(&[Feature::Lsx, Feature::Lasx]).without(features);
    ["la464", "max"].map(|model| format!("{model}{}", properties(lacking, "off")))
}

/// The `-cpu` value with exactly these features. It needs the properties that our patches add.
fn exact_cpu(features: Features) -> String {
    let off = properties(Features::of(&[Feature::Lsx, Feature::Lasx, Feature::Ual]).without(features), "off");
    if features.includes(Features::V1_1) {
        format!("max{off}")
    } else {
        let on = features.common(Features::V1_1).common(probe::features());
        format!("la464{off}{}", properties(on, "on"))
    }
}

fn properties(features: Features, value: &str) -> String {
    features.iter().map(|feature| format!(",{feature}={value}")).collect::<Vec<_>>().concat()
}

pub(crate) fn with(argv: &[String], more: &[&str]) -> Vec<String> {
    argv.iter().cloned().chain(more.iter().map(|&word| word.to_owned())).collect()
}

/// `sandbox` has the emulator and the probes.
pub(crate) fn measure(config: &MachineConfig, sandbox: &Sandbox, sysroot: &str) -> Result<Emulation> {
    let target = config.target;
    let banner = process::capture(
        &mut sandbox.command([QEMU, "--version"])?,
        "the emulator does not start in the sandbox",
    )?;
    let version = format!("QEMU {}", banner.split_whitespace().nth(2).unwrap_or_default());
    let (cpu, mut probed) = choose_cpu(config, sandbox, &version)?;
    let mut argv = with(&[], &[QEMU, "-cpu", &cpu, "-L", sysroot]);

    // Some builds refuse an option, and others accept and ignore it.
    let page_size = target.page_size.unwrap_or(DEFAULT_PAGE_SIZE);
    let tried = with(&argv, &["-p", &page_size.to_string()]);
    if probe::run(sandbox, TOOLS, &tried)? == Some(Probed { page_size, ..probed }) {
        (argv, probed.page_size) = (tried, page_size);
    }
    let tried = with(&argv, &["-world", "old"]);
    if target.world == World::Old
        && probe::run(sandbox, TOOLS, &tried)? == Some(Probed { world: World::Old, ..probed })
    {
        (argv, probed.world) = (tried, World::Old);
    }
    Ok(Emulation {
        has_execve: probe::starts(sandbox, TOOLS, &with(&argv, &["-execve"]))?,
        has_count: probe::starts(sandbox, TOOLS, &with(&argv, &["-count", "/tmp"]))?,
        c_library_traps: c_library_traps(config, sandbox, &argv)?,
        version,
        cpu,
        argv,
        probed,
    })
}

fn choose_cpu(config: &MachineConfig, sandbox: &Sandbox, version: &str) -> Result<(String, Probed)> {
    let features = config.target.features;
    let wanted = features.common(probe::features());
    let mut lacking = wanted;
    for cpu in [exact_cpu(features)].into_iter().chain(portable_cpus(features)) {
        if let Some(probed) = probe::run(sandbox, TOOLS, &with(&[], &[QEMU, "-cpu", &cpu]))? {
            lacking = wanted.without(probed.runs);
            if lacking.is_empty() {
                return Ok((cpu, probed));
            }
        }
    }
    Err(Problem::new(format!("{version} cannot represent {}: it does not run {lacking}", config.target.name))
        .help("use a newer QEMU, or a board with `--on ssh:HOST`"))
}

/// glibc can be run as a program, which starts up as any other does.
fn c_library_traps(config: &MachineConfig, sandbox: &Sandbox, argv: &[String]) -> Result<bool> {
    let sysroot = config.toolchain.sysroot();
    let mut libraries = C_LIBRARIES.iter().map(|dir| Path::new(dir).join("libc.so.6"));
    let Some(library) = libraries.find(|library| sysroot.dir().join(library).exists()) else {
        return Ok(false);
    };
    let inside = sysroot.dir_in_sandbox().join(library);
    let mut command = sandbox.command(with(argv, &[shell::text(&inside)?]))?;
    let status = process::shell_status(process::output(&mut command)?.status);
    Ok([Signal::Ill, Signal::Bus].map(Signal::status).contains(&status))
}

#[cfg(test)]
mod tests {
    use loongsmith_target::{Model, Profile};

    use super::*;

    #[test]
    fn a_cpu_names_only_what_differs_from_its_model() {
        let of = |profile| exact_cpu(Profile::named(profile).unwrap().features);
        assert_eq!(of("generic"), "la464,lsx=off,lasx=off,ual=off");
        assert_eq!(of("la64v1.1"), "max,lasx=off");
        assert_eq!(exact_cpu(Model::named("2K3000").unwrap().features), "la464,lasx=off,scq=on");
    }
}
