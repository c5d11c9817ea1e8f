//! All that would stop a long build, found before it starts and reported together.

use std::path::{Path, PathBuf};

use loongsmith_audit::{NEEDED_LIBRARY, SYSTEM_RULES, audit};
use loongsmith_base::{Result, tree};
use loongsmith_machine::Local;
use loongsmith_recipe::{Input, Origin, Source};
use loongsmith_report::{Finding, Problem, Severity, counted};

use crate::{
    context::Context,
    driver,
    gate::platform_options,
    source::{pinned, prepare::fetch_source},
    unit::Unit,
    workspace::Workspace,
};

const GIB: u64 = 1 << 30;
/// Lets a build start with less memory or disk than its port asks for.
const IGNORE_NEEDS: &str = "LOONGSMITH_IGNORE_NEEDS";

/// Fails if a port, its local source or the release `out` lies where builds erase what they find.
pub fn check_apart(workspace: &Workspace, units: &[Unit], out: Option<&Path>) -> Result<()> {
    // Neither side need exist yet.
    let real = |path: &Path| {
        let path = std::path::absolute(path).unwrap_or_default();
        let resolved = |base: &Path| Some(base.canonicalize().ok()?.join(path.strip_prefix(base).ok()?));
        path.ancestors().find_map(resolved).unwrap_or_default()
    };
    let erased: Vec<_> = units.iter().map(|unit| real(&workspace.port(&unit.name).0)).collect();
    let mut dirs = units.iter().flat_map(|unit| &unit.user_dirs).map(PathBuf::as_path).chain(out);
    match dirs.find(|dir| erased.iter().any(|top| real(dir).starts_with(top))) {
        Some(dir) => Err(Problem::new(format!(
            "`{}` lies in a part of the workspace that builds erase",
            dir.display()
        ))
        .help("move it out, or name another directory with `--workspace`")),
        None => Ok(()),
    }
}

pub fn preflight(context: &Context, units: &[Unit]) -> Result<()> {
    let (config, offline) = (&context.config, context.cache().offline);
    let mut reasons = Vec::new();
    for unit in units {
        reasons.extend(unit.missing.iter().map(|reason| (unit, reason.clone())));
        for step in &unit.steps {
            if driver::of(step)?.outline(config, unit, step)?.needs_network && offline {
                reasons.push((
                    unit,
                    "a remote cache or executor needs the network: drop it, or `--offline`".to_owned(),
                ));
            }
        }
    }
    let unbuilt: Vec<_> = units.iter().filter(|unit| !context.dirs(unit).built().exists()).collect();
    for &unit in &unbuilt {
        reasons.extend(shortages(context, unit)?.into_iter().map(|reason| (unit, reason)));
    }
    // No download is made for a build that cannot start. Offline, asking for one only looks in the cache.
    if let Some(&unit) = unbuilt.iter().find(|unit| unit.needs_binfmt.is_some())
        && (reasons.is_empty() || offline || config.toolchain.is_ready(context.cache()))
    {
        let toolchain = match unit.pins.packages {
            Some(_) => context.toolchain(unit, &[]),
            None => context.compilers(&[]),
        };
        match toolchain.and_then(|toolchain| context.build_machine(&toolchain)) {
            Ok(machine) => {
                reasons.extend(missing_binfmt(unit, machine.as_ref()).map(|reason| (unit, reason)))
            }
            Err(problem) => reasons.push((unit, problem.to_string())),
        }
    }
    for &unit in unbuilt.iter().filter(|unit| unit.missing.is_empty()) {
        reasons.extend(foreign_inputs(context, unit).into_iter().map(|reason| (unit, reason)));
        for step in &unit.steps {
            reasons
                .extend(driver::of(step)?.unusable_tool(context, unit, step)?.map(|reason| (unit, reason)));
        }
    }
    if unbuilt.iter().any(|unit| unit.needs.is_some()) && (reasons.is_empty() || offline) {
        for &unit in &unbuilt {
            let sources =
                unit.sources.iter().filter_map(|source| fetch_source(context.cache(), unit, source).err());
            let patches = unit
                .patches
                .iter()
                .filter_map(|patch| pinned::fetch(context.cache(), &patch.pinned()?).err());
            reasons.extend(sources.chain(patches).map(|problem| (unit, problem.to_string())));
        }
    }
    if reasons.is_empty() {
        return Ok(());
    }
    let mut problem =
        Problem::new(format!("the build cannot start, for {}", counted(reasons.len() as u64, "reason")));
    for (unit, reason) in reasons {
        problem = problem.note(format!("{}: {reason}", unit.name));
    }
    Err(problem.help("nothing was built; fix these and run the command again"))
}

/// Why the unit cannot be built on this machine, if its build starts LoongArch programs by name.
pub(crate) fn missing_binfmt(unit: &Unit, machine: Option<&Local>) -> Option<String> {
    let why = unit.needs_binfmt?;
    let cause = match machine {
        Some(machine) if machine.starts_programs() => return None,
        Some(_) => {
            "no binfmt handler is to be had: use Linux 6.7 or later without `LOONGSMITH_BINFMT=off`, or install \
             qemu-user-binfmt"
        }
        None => "this machine cannot: build on a LoongArch machine of that world",
    };
    Some(format!("the build starts LoongArch programs by name, since {why}, and {cause}"))
}

/// Why the programs in the inputs with `runs = true` could not start during the build.
fn foreign_inputs(context: &Context, unit: &Unit) -> Vec<String> {
    let options = platform_options(unit.platform, context.config.held_system(unit.platform.system));
    let is_used = |input: &&Input| {
        let is_its = |source: &Source| matches!(&source.origin, Origin::UserInput { option, .. } if *option == input.option);
        input.runs && unit.sources.iter().any(is_its)
    };
    let fault = |input: &Input| {
        // A rebuild has the release's copy, and no option.
        let path = unit.local_options.get(&input.option).filter(|path| !path.is_empty())?;
        let report = audit([path], &options);
        // A library may be missing for a module that the build never loads.
        let stops = |finding: &&Finding| {
            finding.severity == Severity::Error
                && !finding.is(&NEEDED_LIBRARY)
                && SYSTEM_RULES.iter().any(|rule| finding.is(rule))
        };
        let cause = match report.all_findings().find(stops) {
            Some(finding) => format!("{}: {}", finding.path, finding.message),
            None if report.files.iter().any(|file| file.is_loongarch64()) => return None,
            None => "it holds no LoongArch program".to_owned(),
        };
        Some(format!(
            "the build runs what `{}` names, which is not for {}: {cause}",
            input.option, unit.platform
        ))
    };
    unit.port.recipe.inputs.iter().map(toml::Spanned::get_ref).filter(is_used).filter_map(fault).collect()
}

fn shortages(context: &Context, unit: &Unit) -> Result<Vec<String>> {
    let Some(needs) = &unit.needs else { return Ok(Vec::new()) };
    let dir = context.workspace.dir();
    let disk = rustix::fs::statvfs(dir).map_err(std::io::Error::from)?;
    let mut room = disk.f_bavail.saturating_mul(disk.f_frsize);
    if room / GIB < needs.disk_gib {
        // A build that resumes has taken part of its share already.
        room += tree::size_of(&context.dirs(unit).0);
    }
    let mut shortages = Vec::new();
    for (wanted, present, what, help) in [
        (needs.memory_gib, memory()?, "memory and swap".to_owned(), "add swap"),
        (needs.disk_gib, room, format!("free disk in `{}`", dir.display()), "name another `--workspace`"),
    ] {
        if present / GIB >= wanted {
            continue;
        }
        let present = (present * 10 / GIB) as f64 / 10.0;
        let shortage = format!(
            "it needs {wanted} GiB of {what}, and there is {present} GiB: {help}, or set `{IGNORE_NEEDS}=1`"
        );
        if std::env::var_os(IGNORE_NEEDS).is_some_and(|value| value == "1") {
            context.say(format!("warning: {}: {shortage}", unit.name));
        } else {
            shortages.push(shortage);
        }
    }
    Ok(shortages)
}

/// Memory and swap in bytes, within the limits of this process's control groups.
fn memory() -> Result<u64> {
    let listing = fs_err::read_to_string("/proc/meminfo")?;
    let groups = fs_err::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let group = groups.lines().find_map(|line| line.strip_prefix("0::/")).unwrap_or_default();
    let usable = |key: &str, file: &str| {
        let kib = listing
            .lines()
            .find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse::<u64>().ok());
        let limits = Path::new(group).ancestors().filter_map(|dir| {
            fs_err::read_to_string(Path::new("/sys/fs/cgroup").join(dir).join(file)).ok()?.trim().parse().ok()
        });
        limits.fold(kib.unwrap_or(0) * 1024, u64::min)
    };
    Ok(usable("MemTotal:", "memory.max") + usable("SwapTotal:", "memory.swap.max"))
}
