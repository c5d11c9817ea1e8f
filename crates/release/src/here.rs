//! Whether a CPU and a system can run a release.

use std::path::Path;

use loongsmith_audit::{SYSTEM_RULES, Verdict, audit};
use loongsmith_base::Result;
use loongsmith_recipe::OutputKind;
use loongsmith_report::{Finding, Problem, Severity};
use loongsmith_target::{Cpu, Model};
use loongsmith_toolchain::host;

use crate::{
    libraries,
    manifest::Release,
    verification::{Gap, Verification, error},
};

/// What Loongson's systems have.
const USUAL_PAGE_SIZE: u64 = 16 << 10;

/// The machine to judge a release for. What is not given is this machine's.
pub struct System<'a> {
    pub cpu: Option<&'static Model>,
    /// The system's root directory.
    pub sysroot: Option<&'a Path>,
}

pub fn check(
    release: &Release,
    system: &System,
    has_script: bool,
    verification: &mut Verification,
) -> Result<()> {
    let cpu: Cpu = match system.cpu {
        Some(model) => model.into(),
        None if host::IS_LOONGARCH => host::cpu()?,
        None => {
            let message =
                format!("this machine is {}, and the release is for LoongArch64", std::env::consts::ARCH);
            let help = "run this on the LoongArch machine, or describe it with `--cpu` and `--sysroot`";
            verification.findings.push(error("here-cpu", "", message).help(help));
            return Ok(());
        }
    };
    let (root, page_size) = match system.sysroot {
        Some(root) => (fs_err::read_dir(root).map(|_| root)?, USUAL_PAGE_SIZE),
        None if host::IS_LOONGARCH => (Path::new("/"), host::page_size()),
        None => {
            return Err(Problem::new(
                "`--cpu` names the chip, but this machine's system is not for LoongArch",
            )
            .help("name a copy of the system's root directory with `--sysroot`"));
        }
    };
    let (manifest, chip) = (&release.manifest, cpu.name.as_deref().unwrap_or("CPU"));
    // The manifest could understate what the profile needs.
    let needed = manifest.requires.features.with(manifest.platform.profile.features);
    let lacking = needed.without(cpu.features);
    if lacking.is_empty() {
        verification
            .checked
            .push(format!("the {chip} has every feature of {}", manifest.platform.profile.name));
    } else {
        let message = format!(
            "the {chip} is not known to have {lacking}, which {} needs",
            manifest.platform.profile.name
        );
        let help = format!("use a release for {}", cpu.profile().name);
        verification.findings.push(error("here-cpu", "", message).help(help));
    }

    // All ports at once, since one may need another's libraries.
    let artifacts: Vec<_> = manifest.artifacts().cloned().collect();
    let Some(port) = manifest.shipped().next() else { return Ok(()) };
    let gate = manifest.gate(&release.dir, port, &artifacts);
    let mut options = gate.options();
    options.target.features = cpu.features.with(needed);
    (options.sysroot, options.page_size) = (Some(root.to_owned()), page_size);
    // This machine's own libraries decide, and they may be newer than the system's.
    (options.system, options.glibc) = (None, None);
    options.allowances.clear();
    let report = audit(gate.files(|kind| kind == OutputKind::Target), &options);
    // The artifacts' own instructions have been audited under their ports' settings.
    let about_system = |finding: &Finding| SYSTEM_RULES.iter().any(|rule| finding.is(rule));
    let files = report.files.iter().flat_map(|file| {
        file.findings.iter().filter(|finding| file.needed_by.is_some() || about_system(finding))
    });
    let errors = files
        .chain(report.findings.iter().filter(|finding| about_system(finding)))
        .filter(|finding| finding.severity == Severity::Error);
    let mut errors: Vec<_> = errors.cloned().collect();
    if errors.is_empty() {
        errors = libraries::check(release, Some(root), has_script);
    }
    verification.add(
        errors,
        "the system has the loader, libraries and symbol versions that the release needs".to_owned(),
    );
    for file in
        report.files.iter().filter(|file| file.needed_by.is_some() && file.verdict == Verdict::Unproven)
    {
        verification.not_checked.push(Gap::UnprovenSystemLibrary(file.path.clone()));
    }
    if manifest.requires.loaders.is_empty() && manifest.requires.libraries.is_empty() {
        verification.not_checked.push(Gap::KernelWorld(manifest.platform.world()));
    }
    Ok(())
}
