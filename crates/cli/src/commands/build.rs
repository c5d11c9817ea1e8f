//! `loongsmith build`.

use loongsmith_base::Sha256;
use loongsmith_build::{
    Context, DirtyReason, NO_COMPILATION, Package, StartsOn, Workspace, gate::Audited, outputs::Artifact,
};
use loongsmith_recipe::Name;
use loongsmith_release::Manifest;
use loongsmith_report::{ExitStatus, Paint, Problem, listed};
use serde::Serialize;

use crate::{
    commands::profiles::{Args, Goal, Printer},
    output::Status,
    session::Session,
};

const MAX_FINDINGS_SHOWN: usize = 5;

#[derive(Default, Serialize)]
pub struct Built {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ports: Vec<BuiltPort>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starts_on: Option<StartsOn>,
}

#[derive(Serialize)]
struct BuiltPort {
    port: Name,
    version: String,
    hash: Sha256,
    rebuilt: bool,
    reason: Option<DirtyReason>,
    prefix: String,
    outputs: Vec<Artifact>,
    audit: Audited,
    warning: Option<&'static str>,
}

impl Built {
    pub fn add(&mut self, package @ Package { unit, record, audit, rebuilt, .. }: &Package) {
        self.ports.push(BuiltPort {
            port: unit.name.clone(),
            version: unit.version.clone(),
            hash: record.key(),
            rebuilt: rebuilt.is_some(),
            reason: rebuilt.clone(),
            prefix: package.prefix().display().to_string(),
            outputs: record.artifacts.clone(),
            audit: audit.clone(),
            warning: package.has_unwrapped_code.then_some(NO_COMPILATION),
        });
    }

    /// For a release that is up to date.
    pub fn recorded(manifest: &Manifest, workspace: &Workspace) -> Self {
        let ports = manifest.ports.iter().map(|port| BuiltPort {
            port: port.name.clone(),
            version: port.version.clone(),
            hash: port.hash.clone(),
            rebuilt: false,
            reason: None,
            prefix: workspace.port(&port.name).prefix().display().to_string(),
            outputs: port.artifacts.clone(),
            audit: port.audit.clone(),
            warning: None,
        });
        Self { ports: ports.collect(), starts_on: Some(manifest.starts_on()) }
    }
}

pub fn run(args: &Args) -> Status {
    args.for_each(&args.sessions()?, Goal::Build, |session, printer, built| {
        build(session, printer, built).map(|_| ExitStatus::Success)
    })
}

/// Builds the session's ports and reports on each.
pub fn build<'a>(
    session: &'a Session,
    printer: &Printer,
    built: &mut Built,
) -> Result<(Context, Vec<Package<'a>>), Problem> {
    let context = session.open()?;
    let packages = loongsmith_build::build(&context, &session.units)?;
    for package in &packages {
        printer.text(&format!("{}  in {}\n", describe(package), package.prefix().display()))?;
        built.add(package);
    }
    let shipped = || packages.iter().filter(|package| !package.unit.build_only).map(|package| &package.audit);
    if shipped().any(|audit| !audit.files.is_empty()) {
        let starts_on =
            StartsOn::of_build(&context.config, context.workspace.platform.system).given(shipped());
        printer
            .text(&format!("built for the system {}: {starts_on}\n", context.workspace.platform.system))?;
        built.starts_on = Some(starts_on);
    }
    Ok((context, packages))
}

fn describe(Package { unit, audit, rebuilt, has_unwrapped_code, .. }: &Package) -> String {
    let state = if rebuilt.is_some() { "is built" } else { "is up to date" };
    let mut text = format!("{} {} for {} {state}\n", unit.name, unit.version, unit.platform.profile.name);
    if audit.files.is_empty() {
        return text + "  audit: no output is LoongArch code\n";
    }
    text += &format!("  audit: {}", audit.verdict);
    if let Some(reason) = audit.accepted_because() {
        text += &format!(", which the port accepts: {reason}");
    } else if !audit.runs_on.is_empty() {
        text += &format!("; runs on {}", listed(&audit.runs_on, 12));
    }
    text += "\n";
    if *has_unwrapped_code {
        text += &format!("  warning: {NO_COMPILATION}\n");
    }
    for finding in audit.findings.iter().take(MAX_FINDINGS_SHOWN) {
        text.extend(finding.text(Paint::Plain).trim_end().lines().map(|line| format!("  {line}\n")));
    }
    if audit.findings.len() > MAX_FINDINGS_SHOWN {
        text += &format!("  and {} more, in `--format json`\n", audit.findings.len() - MAX_FINDINGS_SHOWN);
    }
    text
}
