//! QEMU's user mode, cut down to the target's CPU, pages and kernel interface.

use std::path::{Path, PathBuf};

use loongsmith_base::{Cache, Result, Sha256, files, shell};
use loongsmith_report::Problem;
use loongsmith_target::{Feature, Features, System, World};
use loongsmith_toolchain::{Mount, Package, Sandbox, View, unpack};

use crate::{
    kind::MachineKind,
    limit::Limit,
    local::{Local, TOOLS},
    machine::{DEFAULT_PAGE_SIZE, MachineConfig, MachineInfo},
    probe,
    qemu::{self, Emulation, QEMU},
    settings,
};

const QEMU_IN_PACKAGE: &str = "usr/bin/qemu-loongarch64";
const COUNTS: &str = "/loongsmith/counts";
const SCRIPTS: [(&str, &str); 2] =
    [("runner", include_str!("runner.sh")), ("binfmt", include_str!("binfmt.sh"))];
const OWN_QEMU_HELP: &str = "use loongsmith's own emulator: leave `LOONGSMITH_QEMU` unset";

pub(crate) fn open(config: &MachineConfig) -> Result<Local> {
    let MachineConfig { cache, toolchain, target, .. } = *config;
    let private_binfmt = settings::is_on("LOONGSMITH_BINFMT")?;
    let qemu = find_qemu(config)?;
    let sysroot = toolchain.sysroot().dir_in_sandbox();
    let sysroot = shell::text(&sysroot)?;
    let mut sandbox = toolchain.sandbox(View::Closed);
    sandbox.mounts.push(Mount::read_only(&qemu, QEMU));
    sandbox.mounts.push(Mount::read_only(tools(cache, &[])?, TOOLS));

    let stamp = fs_err::metadata(&qemu).map(|file| (file.len(), file.modified().ok()))?;
    let dirs = (toolchain.root(), toolchain.sysroot().dir());
    let key = format!("{qemu:?} {stamp:?} {dirs:?} {target:?} {}", probe::checksum());
    let dir = cache.make_once("machines", Sha256::of(key).short(), |dir| {
        Ok(files::write_json(&dir.join("emulation.json"), &qemu::measure(config, &sandbox, sysroot)?)?)
    })?;
    let emulation: Emulation = files::read_json(&dir.join("emulation.json")).ok_or_else(|| {
        Problem::new(format!("`{}` is damaged", dir.display())).help("remove it and run the command again")
    })?;
    let Emulation { version, cpu, probed, .. } = &emulation;
    if probed.world != target.world {
        return Err(Problem::new(format!("{version} lacks the {} world's kernel interface", target.world))
            .help(OWN_QEMU_HELP));
    }
    target.check_page_size("emulator", probed.page_size)?;
    if config.counter.is_some() && !emulation.has_count {
        return Err(Problem::new(format!("{version} cannot count instructions")).help(OWN_QEMU_HELP));
    }

    // A handler of the host's reads this variable, and knows none of our patches' properties.
    let [la464, max] = qemu::portable_cpus(target.features);
    let host_cpu = if cpu.starts_with("max") { max } else { la464 };
    let mut local = Local {
        cache: cache.clone(),
        toolchain: toolchain.clone(),
        info: MachineInfo {
            name: "emulator".to_owned(),
            cpu: format!("{version}, -cpu {cpu}"),
            page_size: Some(probed.page_size),
            limits: limits(config, &emulation),
            ..MachineInfo::default()
        },
        mounts: vec![Mount::read_only(qemu, QEMU)],
        env: vec![("QEMU_CPU", host_cpu.into()), ("QEMU_LD_PREFIX", sysroot.into())],
        binfmt: private_binfmt.then(|| Path::new(TOOLS).join("binfmt")),
        direct: true,
    };
    let mut argv = emulation.argv.clone();
    choose_how_programs_start(&mut local, &emulation)?;
    if local.binfmt.is_none() && emulation.has_execve {
        argv.push("-execve".to_owned());
    }
    if let Some(counter) = config.counter {
        argv = qemu::with(&argv, &["-count", COUNTS]);
        local.mounts.push(Mount::writable(counter.dir(), COUNTS));
    }
    local.mounts.push(Mount::read_only(tools(cache, &argv)?, TOOLS));
    Ok(local)
}

/// A directory with the probes, and the scripts that start a program under `argv`.
fn tools(cache: &Cache, argv: &[String]) -> Result<PathBuf> {
    let key = Sha256::of(format!("{argv:?} {SCRIPTS:?} {}", probe::checksum()));
    cache.make_once("machines", key.short(), |dir| {
        for (name, script) in SCRIPTS {
            files::write_script(&dir.join(name), script.replace("EMULATOR", &shell::join(argv)))?;
        }
        probe::write(dir)
    })
}

fn find_qemu(config: &MachineConfig) -> Result<PathBuf> {
    if let Some(own) = settings::own_qemu() {
        return fs_err::canonicalize(own).map_err(|error| Problem::from(error).during("`LOONGSMITH_QEMU`"));
    }
    let hint = |problem: Problem| problem.note("`LOONGSMITH_QEMU` can name your own qemu-loongarch64");
    if let Some(source) = config.qemu {
        return source.qemu().map_err(hint);
    }
    if config.toolchain.is_managed() {
        return Ok(config.toolchain.root().join(QEMU_IN_PACKAGE));
    }
    // Debian links it statically, so it runs on any host.
    let package = unpack(config.cache, || Package::named(config.cache, &["qemu-user"]));
    Ok(package.map_err(hint)?.join(QEMU_IN_PACKAGE))
}

fn limits(config: &MachineConfig, emulation: &Emulation) -> Vec<Limit> {
    let (target, probed) = (config.target, emulation.probed);
    let mut limits = probe::limits(MachineKind::Emulator, probed.runs, target);
    if emulation.c_library_traps {
        limits.insert(0, Limit::CLibraryAboveTarget { target: target.name.clone() });
    }
    if target.page_size.is_none() && probed.page_size != DEFAULT_PAGE_SIZE {
        limits.push(Limit::PageSize { actual: probed.page_size });
    }
    if probed.world == World::Old {
        limits.push(Limit::OldWorldUnconfirmed);
    }
    let built = config.toolchain.sysroot().built();
    if built.is_some_and(|built| built.system == System::OldWorld && built.user_dir.is_none()) {
        limits.push(Limit::StandIn);
    }
    limits
}

/// A private binfmt rule if the kernel has them, else the host's handler if it honours the CPU, else the runner alone.
fn choose_how_programs_start(local: &mut Local, emulation: &Emulation) -> Result<()> {
    let tools = tools(&local.cache, &emulation.argv)?;
    let sandbox = |local: &Local| -> Sandbox {
        let mut sandbox = local.toolchain.sandbox(View::Closed);
        local.equip(&mut sandbox);
        sandbox.mounts.push(Mount::read_only(&tools, TOOLS));
        sandbox
    };
    if local.binfmt.is_some() && has_private_binfmt(&local.cache, &sandbox(local)) {
        return Ok(());
    }
    local.binfmt = None;
    let ours = emulation.probed;
    let Some(hosts) = probe::run(&sandbox(local), TOOLS, &[])? else {
        local.direct = false;
        local.info.limits.push(if emulation.has_execve { Limit::OnlyRunner } else { Limit::NoBinfmt });
        return Ok(());
    };
    // No QEMU without our patches traps these two.
    let lenient = Features::of(&[Feature::Scq, Feature::Ual]);
    local.direct = hosts.runs.with(lenient) == ours.runs.with(lenient) && hosts.world == ours.world;
    local.info.limits.push(if local.direct {
        Limit::HostBinfmt { page_size: hosts.page_size, surplus: hosts.runs.without(ours.runs) }
    } else {
        Limit::HostBinfmtIgnoresTarget
    });
    Ok(())
}

/// A yes is kept for as long as the kernel and this process's confinement stay the same. Were it wrong, the rule could not
/// be registered, and the sandbox would not start.
fn has_private_binfmt(cache: &Cache, sandbox: &Sandbox) -> bool {
    let texts = ["sys/kernel/random/boot_id", "self/attr/current", "self/uid_map"]
        .map(|file| std::fs::read(Path::new("/proc").join(file)).ok());
    let namespaces = ["user", "mnt"].map(|kind| Path::new("/proc/self/ns").join(kind).read_link().ok());
    let key = format!("{texts:?} {namespaces:?} {:?} {sandbox:?}", std::env::var_os("PATH"));
    let probe = |_: &Path| match probe::starts(sandbox, TOOLS, &[])? {
        true => Ok(()),
        false => Err(Problem::new("no program starts under a private binfmt rule")),
    };
    cache.make_once("machines", Sha256::of(key).short(), probe).is_ok()
}
