//! `loongsmith build`.

use loongsmith_forge::{Built, Forge, Plan};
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
pub fn build(session: &Session, outcome: &mut Outcome) -> Result<(Forge, Vec<Built>), Problem> {
    let forge = session.forge()?;
    let all = forge.build(&session.plans)?;
    for (plan, built) in session.plans.iter().zip(&all) {
        let prefix = session.workspace.port(&plan.name).prefix();
        outcome.text(&format!("{}  in {}\n", describe(plan, built), prefix.display()))?;
        let port = json!({
            "port": plan.name,
            "version": plan.version,
            "hash": built.key(),
            "rebuilt": built.reason.is_some(),
            "reason": built.reason,
            "prefix": prefix.to_string_lossy(),
            "outputs": built.made.artifacts,
            "audit": built.audit,
            "warning": built.doubt(),
        });
        outcome.push("ports", port);
    }
    Ok((forge, all))
}

fn describe(plan: &Plan, built @ Built { audit, reason, .. }: &Built) -> String {
    let state = if reason.is_some() { "is built" } else { "is up to date" };
    let mut text = format!("{} {} for {} {state}\n", plan.name, plan.version, plan.profile.name);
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
    text.extend(built.doubt().map(|doubt| format!("  warning: {doubt}\n")));
    for finding in audit.findings.iter().take(FINDINGS_SHOWN) {
        text.extend(finding.text(Paint::Plain).trim_end().lines().map(|line| format!("  {line}\n")));
    }
    if audit.findings.len() > FINDINGS_SHOWN {
        text += &format!("  and {} more, in `--format json`\n", audit.findings.len() - FINDINGS_SHOWN);
    }
    text
}
