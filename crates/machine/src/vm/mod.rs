//! Debian's loong64 kernel under QEMU's system mode, with the host's files as its root over virtio-fs.

mod boot;
mod bus;
mod guest;

use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use loongsmith_base::{Cache, Result, Sha256, files, process};
use loongsmith_report::Problem;
use loongsmith_target::{Feature, World};
use loongsmith_toolchain::{MOUNT_ROOT, Mount, Package, Query, Sandbox, Toolchain, View, host, unpack};
use serde::{Deserialize, Serialize};

use crate::{
    job::{Job, JobResult, Task},
    kind::MachineKind,
    limit::Limit,
    local::{self, HIDDEN_DIR, RUNNER, TOOLS},
    machine::{Machine, MachineConfig, MachineInfo},
    native,
    probe::{self, Probed},
    program::{self, Program},
    qemu,
    script::Script,
    settings,
    supervisor::{Architecture, GRACE_SECONDS, Supervisor},
};
use boot::{Hardware, Workload};

const INIT: &str = include_str!("init.sh");
const FSTAB: &str = "sys /sys sysfs defaults 0 0\npts /dev/pts devpts mode=620,ptmxmode=666 0 0\n\
                     shm /dev/shm tmpfs defaults 0 0\n";
const PATH: [&str; 2] = ["/usr/bin", "/usr/sbin"];
/// The guest's kernel fills these itself.
const KERNEL_DIRS: [&str; 3] = ["/dev", "/proc", "/sys"];
/// How many times longer a program takes to start than on the emulator.
const SLOWDOWN: u32 = 3;

pub(crate) struct Vm {
    hardware: Hardware,
    toolchain: Toolchain,
    /// The directory with the guest's `usr` and `etc`.
    system: PathBuf,
    info: MachineInfo,
}

/// What a boot with one `-cpu` showed.
#[derive(Serialize, Deserialize)]
struct BootProbe {
    qemu: String,
    kernel: String,
    behaviour: Probed,
    applets: Vec<String>,
}

pub(crate) fn open(config: &MachineConfig) -> Result<Vm> {
    let MachineConfig { cache, toolchain, target, .. } = *config;
    if target.world == World::Old {
        return Err(Problem::new("the vm cannot run old-world programs")
            .help("use `--on emulator`, or an old-world machine with `--on ssh:HOST`"));
    }
    host::need(cache, &[host::BWRAP])?;
    let mut hardware = Hardware {
        cache: cache.clone(),
        gibibytes: settings::number_in("LOONGSMITH_VM_MEMORY", "GiB", 1..=1024)?.unwrap_or(4),
        cores: settings::number_in("LOONGSMITH_VM_CORES", "cores", 1..=64)?.unwrap_or_else(default_cores),
        patience: settings::patience()?,
        // base-files has the links such as /lib64, and needs some awk.
        qemu_root: unpack(cache, || {
            Package::resolve(
                cache,
                Query::HostClosure,
                &["qemu-system-misc", "virtiofsd", "base-files", "mawk"],
            )
        })?,
        kernel: kernel(cache)?,
        tools: tools(cache)?,
        cpu: String::new(),
    };
    let probed = choose_cpu(&mut hardware, config)?;
    target.check_page_size("vm", probed.behaviour.page_size)?;
    let mut limits = probe::limits(MachineKind::Vm, probed.behaviour.runs, target);
    if !target.features.has(Feature::Lsx) {
        limits.insert(0, Limit::VmNeedsLsx { target: target.name.clone() });
    }
    if toolchain.sysroot().built().is_some_and(|built| built.system.glibc().is_some()) {
        limits.push(Limit::DebianLibc);
    }
    let cpu =
        format!("{}, -cpu {} -smp {}, Linux {}", probed.qemu, hardware.cpu, hardware.cores, probed.kernel);
    Ok(Vm {
        hardware,
        toolchain: toolchain.clone(),
        system: guest::make(config, &probed.applets)?,
        info: MachineInfo {
            name: "vm".to_owned(),
            cpu,
            page_size: Some(probed.behaviour.page_size),
            limits,
            ..MachineInfo::default()
        },
    })
}

/// The guest's cores spin while they wait for each other, so one that the host puts aside stalls them all.
fn default_cores() -> u64 {
    std::thread::available_parallelism().map_or(1, |count| (count.get() as u64 / 2).clamp(1, 8))
}

/// The drivers that the guest needs are built in, so the modules, which are most of the download, are left out.
fn kernel(cache: &Cache) -> Result<PathBuf> {
    let unpacked = unpack(cache, || {
        let mut packages = Package::resolve(cache, Query::TargetClosure, &["linux-image-loong64"])?;
        packages.retain(|package| package.name.starts_with("linux-binary-"));
        Ok(packages)
    })?;
    let versions = unpacked.join("usr/lib/modules").read_dir().into_iter().flatten().flatten();
    versions.map(|version| version.path().join("vmlinuz")).find(|file| file.is_file()).ok_or_else(|| {
        Problem::new("Debian's kernel is not where this version of loongsmith looks for it")
            .help("update loongsmith, or use `--on emulator`")
    })
}

fn tools(cache: &Cache) -> Result<PathBuf> {
    let busybox =
        unpack(cache, || Package::named(cache, &["busybox-static:loong64"]))?.join("usr/bin/busybox");
    cache.make_once(
        "machines",
        Sha256::of(format!("{busybox:?} {INIT} {FSTAB} {}", probe::checksum())).short(),
        |dir| {
            fs_err::copy(&busybox, dir.join("busybox"))?;
            files::write_script(&dir.join("init"), INIT)?;
            files::write(&dir.join("fstab"), FSTAB)?;
            fs_err::create_dir_all(dir.join("dev/pts"))?;
            fs_err::create_dir_all(dir.join("dev/shm"))?;
            for (name, target) in [("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")] {
                fs_err::os::unix::fs::symlink(format!("/proc/self/fd{target}"), dir.join("dev").join(name))?;
            }
            files::write_script(&dir.join("runner"), native::RUNNER_SCRIPT)?;
            probe::write(dir)
        },
    )
}

fn choose_cpu(hardware: &mut Hardware, config: &MachineConfig) -> Result<BootProbe> {
    let features = config.target.features.with(Feature::Lsx.into());
    let wanted = features.common(probe::features());
    let mut lacking = wanted;
    for cpu in qemu::portable_cpus(features) {
        hardware.cpu = cpu;
        let probed = probe_cpu(hardware)?;
        lacking = wanted.without(probed.behaviour.runs);
        if lacking.is_empty() {
            return Ok(probed);
        }
    }
    Err(Problem::new(format!("the vm cannot represent {}: it does not run {lacking}", config.target.name))
        .help("use a board with `--on ssh:HOST`"))
}

fn probe_cpu(hardware: &Hardware) -> Result<BootProbe> {
    let Hardware { cache, qemu_root, kernel, tools, cpu, .. } = hardware;
    let key = Sha256::of(format!("{qemu_root:?} {kernel:?} {tools:?} {cpu}"));
    let record = cache.area("machines")?.join(format!("{}.json", key.short()));
    if let Some(known) = files::read_json(&record) {
        return Ok(known);
    }
    let step = cache.step(format!("vm: try `-cpu {cpu}`"));
    let mut version = Sandbox::new(qemu_root, View::Closed).command([boot::QEMU, "--version"])?;
    let banner = process::capture(&mut version, "QEMU does not start in the sandbox")?;
    let scratch = cache.scratch()?;
    let log = scratch.path().join("log");
    let mut script = Script::default();
    script.code("uname -r; busybox --list; echo; sh -c").args([&probe::script(), TOOLS]);
    let task = Task::Script { text: String::new(), dir: "/".into(), log: log.clone() };
    let script = std::mem::take(&mut script.code(" 2>/dev/null").0);
    hardware.run(&Workload { task: &task, timeout: None, script, mounts: Vec::new(), links: Vec::new() })?;

    let output = fs_err::read_to_string(&log)?;
    let read = || {
        let (kernel, rest) = output.split_once('\n')?;
        let (applets, probes) = rest.split_once("\n\n")?;
        Some(BootProbe {
            qemu: format!("QEMU {}", banner.split_whitespace().nth(3)?),
            kernel: kernel.to_owned(),
            behaviour: probe::read(probes)?,
            applets: applets.lines().map(str::to_owned).collect(),
        })
    };
    let probed = read()
        .ok_or_else(|| Problem::new("the vm does not run programs").note(process::last_lines(&output, 12)))?;
    files::write_json(&record, &probed)?;
    step.finish();
    Ok(probed)
}

impl Vm {
    /// The guest's mounts, variables and directory, worked out as for the emulator. This sandbox is never started.
    fn layout(&self, job: &Job, view: View) -> Sandbox {
        let mut guest = Sandbox::new(&self.system, view);
        let sysroot = self.toolchain.sysroot();
        if !self.toolchain.is_managed() {
            guest.mounts.push(Mount::read_only(sysroot.dir(), guest::SYSROOT));
        }
        // The user's own PATH leads to programs of the host.
        for (name, value) in
            [("PATH", &*PATH.join(":")), ("RUNNER", RUNNER), ("BINFMT", "1"), ("MACHINE", "vm")]
        {
            guest.set(name, value);
        }
        job.add_to(&mut guest);
        guest
    }

    fn user_command(&self, guest: &mut Sandbox, job: &Job, name: &OsStr) -> Result<OsString> {
        let here = std::env::current_dir()?;
        if let Some(top) = KERNEL_DIRS.iter().find(|top| here.starts_with(top)) {
            return Err(Problem::new(format!(
                "the vm has its own `{top}`, and so lacks `{}`",
                here.display()
            ))
            .help("run the command in another directory"));
        }
        if !guest.shows(&here) {
            guest.mounts.push(Mount::writable(&here, HIDDEN_DIR));
            guest.dir = Some(HIDDEN_DIR.into());
        }
        let has = |dir: &&str| self.system.join(&dir[1..]).join(name).symlink_metadata().is_ok();
        let program = match program::identify(job, name)? {
            Program::Target(path) | Program::Script(path) => local::reveal(guest, path).into(),
            Program::OnPath if !name.is_empty() && PATH.iter().any(has) => name.to_owned(),
            Program::OnPath => return Err(program::not_found(name)),
        };
        guest.dir.get_or_insert(here);
        Ok(program)
    }
}

/// Adds all of the host that a user's program sees on the emulator.
fn share_host(guest: &Sandbox, workload: &mut Workload) -> Result<()> {
    let top = fs_err::read_dir("/")?.flatten().map(|entry| entry.path());
    let is_ours = |path: &Path| KERNEL_DIRS.iter().chain([&MOUNT_ROOT]).any(|own| path == Path::new(own));
    for path in top.filter(|path| guest.shows(path) && !is_ours(path)) {
        if path.is_symlink() {
            workload.links.push((path.clone(), fs_err::read_link(&path)?));
        } else if path.is_dir() {
            workload.mounts.push(Mount::writable(&path, &path));
        }
    }
    let below = ["/usr/local", "/usr/src", "/etc/passwd", "/etc/group"].map(Path::new);
    workload.mounts.extend(below.iter().filter(|path| path.exists()).map(|path| Mount::writable(path, path)));
    Ok(())
}

fn umask() -> Option<String> {
    let status = fs_err::read_to_string("/proc/self/status").ok()?;
    Some(status.lines().find_map(|line| line.strip_prefix("Umask:"))?.trim().to_owned())
}

impl Machine for Vm {
    fn info(&self) -> &MachineInfo {
        &self.info
    }

    fn run(&self, job: &Job) -> Result<JobResult> {
        let mounts =
            ["usr", "etc"].map(|name| Mount::read_only(self.system.join(name), format!("/{name}"))).into();
        let mut workload =
            Workload { task: &job.task, timeout: job.timeout, script: Vec::new(), mounts, links: Vec::new() };
        let (mut guest, mut env, mut command) =
            (self.layout(job, View::Closed), BTreeMap::new(), Script::default());
        match &job.task {
            Task::Script { text, dir, .. } => {
                guest.dir = Some(dir.clone());
                command.args(["-euc", text]).code(" 2>&1");
            }
            Task::Program { program, arguments } => {
                guest = self.layout(job, View::User);
                let program = self.user_command(&mut guest, job, program)?;
                command.args(["-c", r#"exec "$@""#, "sh"]).args([&program]).args(arguments);
                share_host(&guest, &mut workload)?;
                env.extend(std::env::vars_os());
            }
        }
        env.extend(guest.env.into_iter().map(|(name, value)| (name.into(), value)));
        let supervisor = Supervisor::new(&self.hardware.cache, &self.toolchain, Architecture::LoongArch)?;
        workload.mounts.extend(guest.mounts);
        workload.mounts.extend(supervisor.mounts());
        let grace = if matches!(job.task, Task::Script { .. }) { GRACE_SECONDS * SLOWDOWN } else { 0 };

        let mut script = Script::default();
        script.code("umask").args([umask().as_deref().unwrap_or("022")]).code("\ncd").args(&guest.dir);
        script.code(" && exec env -i --").variables(&env).args(supervisor.argv(grace)).code(" /bin/sh");
        workload.script = [script.0, command.0].concat();
        supervisor.finish(self.hardware.run(&workload)?)
    }
}
