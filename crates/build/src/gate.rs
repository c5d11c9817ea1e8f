//! The audit that outputs must pass, after a build and again in a release.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use loongsmith_audit::{
    Allowance, FileReport, Gap, ISA_ALLOWED, LIBC_SYMBOL, NOTHING_TO_AUDIT, Options, Report, UNREADABLE,
    Verdict, WRONG_SYSTEM, audit,
};
use loongsmith_base::{Result, Sha256, files};
use loongsmith_recipe::{AuditSettings, Layer, OutputKind};
use loongsmith_report::{Finding, Paint, Problem, Severity, listed};
use loongsmith_target::{Features, GlibcVersion, Model, Platform, System, World};
use loongsmith_toolchain::{MOUNT_ROOT, host};
use serde::{Deserialize, Serialize};

use crate::{
    context::Context,
    fingerprint::checksum_of,
    outputs::{Artifact, Body},
    python::wheels,
    unit::Unit,
};

/// What the audit of one port's outputs found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Audited {
    pub verdict: Verdict,
    /// The verdict of each output that holds LoongArch code.
    pub files: BTreeMap<String, Verdict>,
    pub settings: AuditSettings,
    /// The system that the outputs were held to, beyond its world.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub system: Option<System>,
    pub runs_on: Vec<String>,
    pub requires: Requires,
    /// The names under which the outputs' libraries are found.
    pub provides: BTreeSet<String>,
    /// The C library's symbols that the system lacks and the outputs supply.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub defines: BTreeSet<String>,
    /// Warnings, and the allowances that were used.
    pub findings: Vec<Finding>,
    pub not_checked: Vec<Gap>,
}

impl Audited {
    /// Whether each of the `own` outputs that holds LoongArch code has the bytes of one of `theirs`.
    pub fn is_borrowed(&self, own: &[Artifact], theirs: &[&Artifact]) -> bool {
        let is_theirs = |artifact: &Artifact| theirs.iter().any(|other| other.body == artifact.body);
        self.files.keys().all(|path| own.iter().any(|artifact| artifact.path == *path && is_theirs(artifact)))
    }

    /// `allow-unproven` lets outputs pass that may not.
    pub fn fits_system(&self) -> bool {
        !self.findings.iter().any(|finding| finding.is(&WRONG_SYSTEM) || finding.is(&LIBC_SYMBOL))
    }

    /// The port's reason for accepting outputs that are not proven to fit.
    pub fn accepted_because(&self) -> Option<&str> {
        self.settings.allow_unproven.as_deref().filter(|_| self.verdict == Verdict::Unproven)
    }
}

/// What a system must have to run some files.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requires {
    pub features: Features,
    pub world: World,
    pub glibc: Option<GlibcVersion>,
    pub libraries: BTreeSet<String>,
    pub loaders: BTreeSet<String>,
}

impl Requires {
    /// What the ports need together, less what they bring with them.
    pub fn of_all<'a>(audits: impl Iterator<Item = &'a Audited> + Clone, platform: Platform) -> Self {
        let each = audits.clone().map(|audited| &audited.requires);
        let is_foreign = |name: &String| !audits.clone().any(|audited| audited.provides.contains(name));
        Self {
            // The compiler may rely on features that no instruction shows, so all of the profile's are needed.
            features: each.clone().fold(platform.profile.features, |all, one| all.with(one.features)),
            world: platform.world(),
            glibc: each.clone().filter_map(|one| one.glibc).max(),
            libraries: each.clone().flat_map(|one| one.libraries.clone()).filter(is_foreign).collect(),
            loaders: each.flat_map(|one| one.loaders.clone()).collect(),
        }
    }
}

/// Some outputs on disk, and what they are meant for.
pub struct Gate<'a> {
    pub dir: &'a Path,
    pub artifacts: &'a [Artifact],
    pub settings: &'a AuditSettings,
    pub platform: Platform,
    /// Whether the port's host tools are LoongArch programs.
    pub built_natively: bool,
    /// What to hold the outputs to, beyond the platform's world.
    pub system: Option<System>,
    pub dependencies: Vec<&'a Audited>,
    /// Whether the outputs are a system's C library, and so are held only to the profile.
    pub is_libc: bool,
}

/// Holds files to the platform's profile and world, and to `system`.
pub fn platform_options(platform: Platform, system: Option<System>) -> Options {
    let mut options = Options::new(platform.profile);
    options.world = platform.world();
    if let Some(system) = system {
        options.hold_to(system);
    }
    options
}

impl Gate<'_> {
    pub fn options(&self) -> Options {
        let mut options = platform_options(self.platform, self.system);
        for audited in &self.dependencies {
            options.provided_libraries.extend(audited.provides.iter().cloned());
            options.provided_symbols.extend(audited.defines.iter().cloned());
        }
        options.are_outputs = true;
        options.cpu_only = self.is_libc;
        options.medium_link = !self.is_libc;
        options.build_trees = vec![MOUNT_ROOT.into()];
        options.base = Some(self.dir.to_owned());
        options.require = self.settings.require.common(self.platform.profile.features);
        let allowed = self.settings.allow.iter();
        options.allowances = allowed
            .map(|entry| Allowance { function: entry.function.to_string(), reason: entry.reason.to_string() })
            .collect();
        options
    }

    pub fn files(&self, wanted: impl Fn(OutputKind) -> bool) -> Vec<PathBuf> {
        let files = self
            .artifacts
            .iter()
            .filter(|artifact| matches!(artifact.body, Body::File { .. }) && wanted(artifact.kind));
        files.map(|artifact| self.dir.join(&artifact.path)).collect()
    }

    pub fn pass(&self) -> Result<Audited> {
        wheels::check_profile(self.dir, self.artifacts, self.platform.profile)?;
        let exempt = self
            .files(|kind| kind != OutputKind::Target && !(kind == OutputKind::Host && self.built_natively));
        let exempt = audit(&exempt, &self.options());
        if let Some(unreadable) = exempt.all_findings().find(|finding| finding.is(&UNREADABLE)) {
            return Err(Problem::failed(format!("the output `{}` cannot be read, so it may hide code", unreadable.path))
                .note(&unreadable.message)
                .help("install it whole, unencrypted and in a format that `loongsmith audit` reads, or leave it out"));
        }
        if let Some(hidden) = exempt.files.iter().find(|file| file.is_loongarch64()) {
            return Err(Problem::failed(format!(
                "`{}` is LoongArch code, but its output's `kind` keeps it from the audit",
                hidden.path
            ))
            .help("declare it with `kind = \"target\"`, or build it with `host = true`"));
        }
        let mut report = audit(self.files(|kind| kind == OutputKind::Target), &self.options());
        // An output may be a directory with headers and scripts among its code.
        report.findings.retain(|finding| !finding.is(&NOTHING_TO_AUDIT));
        if report.found_no_elf() && report.files.iter().all(|file| file.verdict == Verdict::Fits) {
            report.verdict = if self.settings.require.is_empty() { Verdict::Fits } else { Verdict::Fails };
            report.not_checked.push(Gap::NoCode);
        }
        let refusal = match report.verdict {
            Verdict::Fits => return Ok(self.summary(&report)),
            Verdict::Unproven if report.has_unreadable() => {
                "an output cannot be read, so it cannot be audited"
            }
            Verdict::Unproven if self.settings.allow_unproven.is_some() => return Ok(self.summary(&report)),
            Verdict::Unproven => "the audit cannot prove that the outputs fit",
            Verdict::Fails => "the outputs fail the audit",
        };
        let problem =
            Problem::failed(format!("{refusal} for {}", self.platform)).note(report.text(Paint::Plain));
        Err(if report.elf_files().any(|file| !file.is_loongarch64()) {
            problem.help("if the Makefile names its own compiler, pass `args = [\"CC=${CC}\"]`; a tool for the build machine needs `kind = \"host\"`")
        } else if report.verdict == Verdict::Unproven && !report.has_unreadable() {
            problem.help("if you know why the code is safe, say so under `[audit]` in port.toml, with `allow` or `allow-unproven`")
        } else {
            problem
        })
    }

    fn summary(&self, report: &Report) -> Audited {
        let code = || report.files.iter().filter(|file| file.is_loongarch64());
        let paths: BTreeSet<_> = self.artifacts.iter().map(|artifact| &*artifact.path).collect();
        let mut files = BTreeMap::new();
        for FileReport { path, verdict, .. } in code() {
            let outer =
                path.match_indices('!').map(|(at, _)| &path[..at]).find(|outer| paths.contains(outer));
            let worst = files.entry(outer.unwrap_or(path).to_owned()).or_insert(*verdict);
            *worst = (*verdict).max(*worst);
        }
        let file_name = |file: &FileReport| file.path.rsplit(['/', '!']).next().map(str::to_owned);
        // The compiler was free to rely on features that no instruction shows, such as unaligned access.
        let has_profile = |name: &&String| {
            Model::named(name).is_ok_and(|model| model.features.includes(self.platform.profile.features))
        };
        let libraries = code().filter(|file| file.kind == loongsmith_audit::FileKind::Library);
        let shown = |finding: &&Finding| finding.severity != Severity::Note || finding.is(&ISA_ALLOWED);
        Audited {
            verdict: report.verdict,
            files,
            settings: self.settings.clone(),
            system: self.system,
            runs_on: report.models.runs_on.iter().filter(has_profile).cloned().collect(),
            requires: Requires {
                features: code()
                    .fold(Features::NONE, |all, file| all.with(file.needs.features))
                    .common(self.platform.profile.features),
                world: self.platform.world(),
                glibc: code().filter_map(|file| file.needs.glibc).max(),
                libraries: code().flat_map(|file| file.needs.libraries.clone()).collect(),
                loaders: code().filter_map(|file| file.needs.interpreter.clone()).collect(),
            },
            provides: libraries.filter_map(|file| file.soname.clone().or_else(|| file_name(file))).collect(),
            defines: code().flat_map(|file| file.defines.clone()).collect(),
            findings: report.all_findings().filter(shown).cloned().collect(),
            not_checked: report.not_checked.clone(),
        }
    }
}

/// Audits the unit's prefix, unless this very program has done so with the same settings.
pub(crate) fn audit_outputs(
    context: &Context,
    unit: &Unit,
    artifacts: &[Artifact],
    dependencies: Vec<&Audited>,
) -> Result<Audited> {
    let (dirs, is_libc) = (context.dirs(unit), unit.layer.is_some_and(Layer::is_libc));
    let system = context.config.held_system(unit.platform.system).filter(|_| !is_libc);
    // Another loongsmith may know more rules.
    let binary = std::env::current_exe().and_then(|path| path.metadata()).ok();
    let key = checksum_of(&(
        (&unit.audit, system, &dependencies),
        artifacts,
        binary.map(|metadata| (metadata.len(), metadata.modified().ok())),
    ));
    if let Some((recorded, audited)) = files::read_json::<(Sha256, Audited)>(&dirs.audited())
        && recorded == key
    {
        return Ok(audited);
    }
    let (dir, progress) =
        (fs_err::canonicalize(dirs.prefix())?, context.cache().step(format!("{}: audit", unit.title())));
    let built_natively = host::IS_LOONGARCH;
    let audited = Gate {
        dir: &dir,
        artifacts,
        settings: &unit.audit,
        platform: unit.platform,
        built_natively,
        system,
        dependencies,
        is_libc,
    }
    .pass()?;
    let has_code = |artifact: &&Artifact| {
        let real = dir.join(&artifact.path).canonicalize().unwrap_or_default();
        real.strip_prefix(&dir)
            .ok()
            .and_then(Path::to_str)
            .is_some_and(|path| audited.files.contains_key(path))
    };
    for output in unit.outputs.iter().filter(|output| output.kind == OutputKind::Target) {
        let own: Vec<_> = artifacts.iter().filter(|artifact| output.path.matches(&artifact.path)).collect();
        if !own.iter().any(has_code) {
            return Err(Problem::failed(format!(
                "the output `{}` holds no LoongArch code",
                output.path.text()
            ))
            .note(format!("it has {}", listed(own.iter().map(|artifact| &artifact.path), 5)))
            .help(wheels::help_without_code(&own)));
        }
    }
    files::write_json(&dirs.audited(), &(key, &audited))?;
    progress.finish();
    Ok(audited)
}
