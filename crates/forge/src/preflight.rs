//! All that would stop a long build, found before it starts and reported together.

use std::path::Path;

use loongsmith_base::Result;
use loongsmith_report::{Problem, counted};
use loongsmith_toolchain::Toolchain;

use crate::{Forge, Plan, fetch, port::Origin};

const GIB: u64 = 1 << 30;
/// Lets a build start with less memory or disk than its port asks for.
const ANYWAY: &str = "LOONGSMITH_IGNORE_NEEDS";

impl Forge {
    pub(crate) fn preflight(&self, plans: &[Plan]) -> Result<()> {
        let mut lacks: Vec<_> = plans.iter().flat_map(|plan| named(plan, plan.missing.clone())).collect();
        for plan in plans {
            if !plan.bazel_remotes()?.is_empty() && self.cache.offline {
                lacks.extend(named(
                    plan,
                    ["a remote cache or executor needs the network: drop it, or `--offline`".to_owned()],
                ));
            }
        }
        let fresh: Vec<_> =
            plans.iter().filter(|plan| !self.workspace.port(&plan.name).built().exists()).collect();
        for plan in &fresh {
            lacks.extend(named(plan, self.shortages(plan)?));
        }
        // No download is made for a build that cannot start. Offline, asking for one only looks in the cache.
        let may_fetch = |lacks: &[String]| lacks.is_empty() || self.cache.offline;
        if let Some(plan) = fresh.iter().find(|plan| plan.runs_target_programs())
            && (may_fetch(&lacks) || self.choice.known_id(&self.cache, &[])?.is_some())
        {
            lacks.extend(named(plan, self.why_programs_cannot_start()));
        }
        if fresh.iter().any(|plan| plan.port.recipe.needs.is_some()) && may_fetch(&lacks) {
            lacks.extend(fresh.iter().flat_map(|plan| named(plan, self.unreachable(plan))));
        }
        if lacks.is_empty() {
            return Ok(());
        }
        let problem =
            Problem::new(format!("the build cannot start, for {}", counted(lacks.len() as u64, "reason")));
        Err(lacks
            .into_iter()
            .fold(problem, Problem::note)
            .help("nothing was built; mend these and run the command again"))
    }

    fn shortages(&self, plan: &Plan) -> Result<Vec<String>> {
        let Some(needs) = &plan.port.recipe.needs else { return Ok(Vec::new()) };
        let dir = self.workspace.dir();
        let disk = rustix::fs::statvfs(dir).map_err(std::io::Error::from)?;
        let mut room = disk.f_bavail.saturating_mul(disk.f_frsize);
        if room / GIB < needs.disk_gib {
            // A build that resumes has taken part of its share already.
            room += size_of(&self.workspace.port(&plan.name).0);
        }
        let wants = [
            (needs.memory_gib, memory()?, "memory and swap".to_owned(), "add swap"),
            (needs.disk_gib, room, format!("free disk in `{}`", dir.display()), "name another `--workspace`"),
        ];
        let short = wants.into_iter().filter(|(wanted, present, ..)| present / GIB < *wanted);
        let lines = short.map(|(wanted, present, what, cure)| {
            let present = (present * 10 / GIB) as f64 / 10.0;
            format!(
                "it needs {wanted} GiB of {what}, and there is {present} GiB: {cure}, or set `{ANYWAY}=1`"
            )
        });
        if std::env::var_os(ANYWAY).is_none_or(|value| value != "1") {
            return Ok(lines.collect());
        }
        lines.for_each(|line| self.cache.reporter.say(&format!("warning: {}: {line}", plan.name)));
        Ok(Vec::new())
    }

    fn why_programs_cannot_start(&self) -> Option<String> {
        let machine =
            Toolchain::open(&self.cache, &self.choice, &[]).and_then(|base| self.build_machine(&base));
        let cure = match machine {
            Ok(Some(machine)) if machine.starts_programs() => return None,
            Ok(Some(_)) => {
                "no binfmt handler is to be had: use Linux 6.7 or later, or install qemu-user-binfmt"
            }
            Ok(None) => "this machine cannot: build on a LoongArch machine of that world",
            Err(problem) => return Some(problem.to_string()),
        };
        Some(format!("the build starts LoongArch programs by name, and {cure}"))
    }

    /// Fetches the sources and patches, and says why for each one that cannot be had.
    fn unreachable(&self, plan: &Plan) -> Vec<String> {
        let sources = plan.sources.iter().filter_map(|source| match &source.origin {
            Origin::File(pinned) => fetch::pinned(&self.cache, pinned).err(),
            Origin::Git { urls, reference, commit } => {
                fetch::git::fetch(&self.cache, &self.given, urls, reference, commit, plan.port.base()).err()
            }
            Origin::Folder { .. } | Origin::Given { .. } => None,
        });
        let patches =
            plan.patches.iter().filter_map(|patch| fetch::pinned(&self.cache, &patch.pinned()?).err());
        sources.chain(patches).map(|problem| problem.to_string()).collect()
    }
}

fn named(plan: &Plan, lines: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("{}: {line}", plan.name))
}

fn size_of(dir: &Path) -> u64 {
    walkdir::WalkDir::new(dir)
        .into_iter()
        .flatten()
        .filter_map(|entry| Some(entry.metadata().ok()?.len()))
        .sum()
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
