//! The audit that outputs must pass, after a build and again in a release.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use loongsmith_audit::{
    Allowance, FileReport, Gap, ISA_ALLOWED, NOTHING_TO_AUDIT, Options, Report, UNREADABLE, Verdict, audit,
};
use loongsmith_base::{Result, Sha256};
use loongsmith_machine::MOUNT_ROOT;
use loongsmith_report::{Finding, Paint, Problem, Severity, listed};
use loongsmith_target::{Features, GlibcVersion, Model, Profile, World};
use loongsmith_toolchain::host;
use serde::{Deserialize, Serialize};

use crate::{
    Forge, Plan, inputs,
    outputs::{Artifact, Body},
    port::{AuditSettings, Kind},
};

/// What the audit of one port's outputs found.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Audited {
    pub verdict: Verdict,
    /// The verdict of each output that holds LoongArch code.
    pub files: BTreeMap<String, Verdict>,
    pub settings: AuditSettings,
    pub runs_on: Vec<String>,
    pub requires: Requires,
    /// The names under which the outputs' libraries are found.
    pub provides: BTreeSet<String>,
    /// Warnings, and the allowances that were used.
    pub findings: Vec<Finding>,
    pub not_checked: Vec<Gap>,
}

impl Audited {
    /// Whether each of the `own` outputs that holds LoongArch code has the bytes of one of `theirs`.
    pub(crate) fn is_borrowed(&self, own: &[Artifact], theirs: &[&Artifact]) -> bool {
        let is_theirs = |artifact: &Artifact| theirs.iter().any(|other| other.body == artifact.body);
        self.files.keys().all(|path| own.iter().any(|artifact| artifact.path == *path && is_theirs(artifact)))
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
    pub(crate) fn of_all<'a>(
        audits: impl Iterator<Item = &'a Audited> + Clone,
        profile: &Profile,
        world: World,
    ) -> Self {
        let each = audits.clone().map(|audited| &audited.requires);
        let is_foreign = |name: &String| !audits.clone().any(|audited| audited.provides.contains(name));
        Self {
            // The compiler may rely on features that no instruction shows, so all of the profile's are needed.
            features: each.clone().fold(profile.features, |all, one| all.with(one.features)),
            world,
            glibc: each.clone().filter_map(|one| one.glibc).max(),
            libraries: each.clone().flat_map(|one| one.libraries.clone()).filter(is_foreign).collect(),
            loaders: each.flat_map(|one| one.loaders.clone()).collect(),
        }
    }
}

/// Some outputs on disk, and what they are meant for.
pub(crate) struct Gate<'a> {
    pub dir: &'a Path,
    pub artifacts: &'a [Artifact],
    pub settings: &'a AuditSettings,
    pub profile: &'static Profile,
    pub world: World,
    /// Whether the port's host tools are LoongArch programs.
    pub built_natively: bool,
}

impl Gate<'_> {
    pub fn options(&self) -> Options {
        let mut options = Options::new(self.profile);
        options.world = self.world;
        options.medium_link = true;
        options.build_trees = vec![MOUNT_ROOT.into()];
        options.base = Some(self.dir.to_owned());
        options.require = self.settings.require.common(self.profile.features);
        let allowed = self.settings.allow.iter();
        options.allowances = allowed
            .map(|entry| Allowance { function: entry.function.to_string(), reason: entry.reason.to_string() })
            .collect();
        options
    }

    pub fn files(&self, wanted: impl Fn(Kind) -> bool) -> Vec<PathBuf> {
        let files = self
            .artifacts
            .iter()
            .filter(|artifact| matches!(artifact.body, Body::File { .. }) && wanted(artifact.kind));
        files.map(|artifact| self.dir.join(&artifact.path)).collect()
    }

    pub fn pass(&self) -> Result<Audited> {
        crate::python::wheels::check_profile(self.dir, self.artifacts, self.profile)?;
        let exempt = self.files(|kind| kind != Kind::Target && !(kind == Kind::Host && self.built_natively));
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
        let mut report = audit(self.files(|kind| kind == Kind::Target), &self.options());
        // An output may be a folder with headers and scripts among its code.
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
            Problem::failed(format!("{refusal} for {}", self.profile.name)).note(report.text(Paint::Plain));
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
            Model::named(name).is_ok_and(|model| model.features.includes(self.profile.features))
        };
        let libraries = code().filter(|file| file.kind == loongsmith_audit::FileKind::Library);
        let shown = |finding: &&Finding| finding.severity != Severity::Note || finding.is(&ISA_ALLOWED);
        Audited {
            verdict: report.verdict,
            files,
            settings: self.settings.clone(),
            runs_on: report.models.runs_on.iter().filter(has_profile).cloned().collect(),
            requires: Requires {
                features: code()
                    .fold(Features::NONE, |all, file| all.with(file.needs.features))
                    .common(self.profile.features),
                world: self.world,
                glibc: code().filter_map(|file| file.needs.glibc).max(),
                libraries: code().flat_map(|file| file.needs.libraries.clone()).collect(),
                loaders: code().filter_map(|file| file.needs.interpreter.clone()).collect(),
            },
            provides: libraries.filter_map(|file| file.soname.clone().or_else(|| file_name(file))).collect(),
            findings: report.all_findings().filter(shown).cloned().collect(),
            not_checked: report.not_checked.clone(),
        }
    }
}

/// What an audit's result depends on beside the outputs. Another loongsmith may know more rules.
pub(crate) fn key(plan: &Plan) -> Sha256 {
    let binary = std::env::current_exe().and_then(|path| path.metadata()).ok();
    inputs::digest(&(&plan.audit, binary.map(|metadata| (metadata.len(), metadata.modified().ok()))))
}

impl Forge {
    pub(crate) fn gate(&self, plan: &Plan, artifacts: &[Artifact]) -> Result<Audited> {
        let (dir, step) = (
            self.workspace.port(&plan.name).prefix(),
            self.cache.step(format!("{}: audit", self.title(plan))),
        );
        let (profile, world, built_natively) = (plan.profile, plan.world, host::IS_LOONGARCH);
        let audited =
            Gate { dir: &dir, artifacts, settings: &plan.audit, profile, world, built_natively }.pass()?;
        let real_path = |artifact: &Artifact| {
            Some(
                dir.join(&artifact.path)
                    .canonicalize()
                    .ok()?
                    .strip_prefix(dir.canonicalize().ok()?)
                    .ok()?
                    .to_str()?
                    .to_owned(),
            )
        };
        for output in plan.outputs.iter().filter(|output| output.kind == Kind::Target) {
            let own: Vec<_> =
                artifacts.iter().filter(|artifact| output.path.matches(&artifact.path)).collect();
            if !own
                .iter()
                .filter_map(|artifact| real_path(artifact))
                .any(|path| audited.files.contains_key(&path))
            {
                return Err(Problem::failed(format!(
                    "the output `{}` holds no LoongArch code",
                    output.path.text()
                ))
                .note(format!("it has {}", listed(own.iter().map(|artifact| &artifact.path), 5)))
                .help(crate::python::wheels::help_without_code(&own)));
            }
        }
        step.finish();
        Ok(audited)
    }
}
