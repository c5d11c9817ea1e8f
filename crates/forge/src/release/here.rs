//! Whether a CPU and a system can run a release.

use std::path::Path;

use loongsmith_audit::{SYSTEM_RULES, Verdict, audit};
use loongsmith_report::{Finding, Severity};
use loongsmith_target::Cpu;

use super::{Release, Verification, verify::error};
use crate::port::Kind;

impl Release {
    /// `cpu` is `None` on a machine of another architecture. `root` is the system's root folder.
    pub fn verify_here(
        &self,
        cpu: Option<&Cpu>,
        root: &Path,
        page_size: u64,
        verification: &mut Verification,
    ) {
        let Some(cpu) = cpu else {
            let finding = error(
                "here-cpu",
                "",
                format!("this machine is {}, and the release is for LoongArch64", std::env::consts::ARCH),
            );
            return verification.findings.push(
                finding
                    .help("run this on the LoongArch machine, or describe it with `--cpu` and `--sysroot`"),
            );
        };
        let chip = cpu.name.as_deref().unwrap_or("CPU");
        // The manifest could understate what the profile needs.
        let needed = self.manifest.requires.features.with(self.manifest.profile().features);
        let lacking = needed.without(cpu.features);
        let finding = error(
            "here-cpu",
            "",
            format!("the {chip} is not known to have {lacking}, which {} needs", self.manifest.profile),
        )
        .help(format!("use a release for {}", cpu.profile().name));
        verification.add(
            Vec::from_iter((!lacking.is_empty()).then_some(finding)),
            format!("the {chip} has every feature of {}", self.manifest.profile),
        );

        // All ports at once, since one may need another's libraries.
        let artifacts: Vec<_> = self.manifest.artifacts().cloned().collect();
        let Some(port) = self.manifest.shipped().next() else { return };
        let gate = self.manifest.gate(&self.dir, port, &artifacts);
        let mut options = gate.options();
        options.target.features = cpu.features.with(needed);
        (options.sysroot, options.page_size) = (Some(root.to_owned()), page_size);
        options.allowances.clear();
        let report = audit(gate.files(|kind| kind == Kind::Target), &options);
        // The artifacts' own instructions have been audited under their ports' settings.
        let about_system = |finding: &Finding| SYSTEM_RULES.iter().any(|rule| finding.is(rule));
        let files = report.files.iter().flat_map(|file| {
            file.findings.iter().filter(|finding| file.needed_by.is_some() || about_system(finding))
        });
        let errors = files
            .chain(report.findings.iter().filter(|finding| about_system(finding)))
            .filter(|finding| finding.severity == Severity::Error);
        verification.add(
            errors.cloned().collect(),
            "the system has the loader, libraries and symbol versions that the release needs".to_owned(),
        );
        let doubtful =
            report.files.iter().filter(|file| file.needed_by.is_some() && file.verdict == Verdict::Unproven);
        verification.not_checked.extend(
            doubtful.map(|file| format!("the instructions of the system's `{}` are unproven", file.path)),
        );
        if self.manifest.requires.loaders.is_empty() && self.manifest.requires.libraries.is_empty() {
            verification.not_checked.push(format!(
                "whether the kernel is of the {} world: the release needs no loader or library",
                self.manifest.world
            ));
        }
    }
}
