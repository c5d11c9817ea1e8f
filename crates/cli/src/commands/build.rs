//! `loongsmith build`.

use loongsmith_build::{Context, NO_COMPILATION, Package};
use loongsmith_report::{ExitStatus, Paint, Problem, listed};
use serde_json::json;

use super::{
    Status,
    profiles::{Args, Outcome},
};
use crate::session::Session;

const FINDINGS_SHOWN: usize = 5;

pub fn run(args: &Args) -> Status {
    args.for_each(&args.sessions()?, |session, outcome| build(session, outcome).map(|_| ExitStatus::Success))
}

/// Builds the session's ports and reports on each.
pub fn build<'a>(
    session: &'a Session,
    outcome: &mut Outcome,
) -> Result<(Context, Vec<Package<'a>>), Problem> {
    let context = session.open()?;
    let packages = loongsmith_build::build(&context, &session.units)?;
    for package @ Package { unit, record, audit, rebuilt, .. } in &packages {
        let prefix = package.prefix();
        outcome.text(&format!("{}  in {}\n", describe(package), prefix.display()))?;
        let port = json!({
            "port": unit.name,
            "version": unit.version,
            "hash": record.key(),
            "rebuilt": rebuilt.is_some(),
            "reason": rebuilt,
            "prefix": prefix.to_string_lossy(),
            "outputs": record.artifacts,
            "audit": audit,
            "warning": package.has_unwrapped_code.then_some(NO_COMPILATION),
        });
        outcome.push("ports", port);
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
    for finding in audit.findings.iter().take(FINDINGS_SHOWN) {
        text.extend(finding.text(Paint::Plain).trim_end().lines().map(|line| format!("  {line}\n")));
    }
    if audit.findings.len() > FINDINGS_SHOWN {
        text += &format!("  and {} more, in `--format json`\n", audit.findings.len() - FINDINGS_SHOWN);
    }
    text
}
