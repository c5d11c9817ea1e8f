//! What `prepare`, `build`, `test` and `release` share: one result for each profile.

use std::path::PathBuf;

use loongsmith_base::redact::{self, Secrets};
use loongsmith_build::{Forecast, LastPhase, dry_run, secrets_of};
use loongsmith_report::{ExitStatus, Problem};
use loongsmith_target::Platform;
use serde::Serialize;
use serde_json::Value;

use crate::{
    options::Format,
    output::{self, Status},
    session::{Building, MachineArgs, Session},
};

#[derive(clap::Args)]
#[group(id = "ports-and-profiles")]
pub struct Args {
    /// Shipped names (see `list`), or directories with a port.toml
    #[arg(required = true, value_name = "PORT")]
    ports: Vec<PathBuf>,
    #[command(flatten)]
    pub building: Building,
    /// Print the plan, and change nothing
    #[arg(long, short = 'n')]
    pub dry_run: bool,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Document<'a, T> {
    status: &'static str,
    results: Vec<ProfileResult<'a, T>>,
}

#[derive(Serialize)]
struct ProfileResult<'a, T> {
    #[serde(flatten)]
    platform: Platform,
    workspace: String,
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<Error>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    plans: Vec<Forecast<'a>>,
    /// The command's own fields, as far as it got.
    #[serde(flatten)]
    fields: T,
}

#[derive(Serialize)]
pub struct Error {
    message: String,
    notes: Vec<String>,
    help: Option<String>,
}

impl From<Problem> for Error {
    fn from(Problem { message, notes, help, .. }: Problem) -> Self {
        Self { message, notes, help }
    }
}

/// Prints text as it comes, or JSON at the end, without the ports' secrets.
pub struct Printer {
    format: Format,
    secrets: Secrets,
}

impl Printer {
    pub fn hide(&self, text: &str) -> String {
        redact::text(&self.secrets.hide(text))
    }

    fn hide_in(&self, value: Value) -> Value {
        match value {
            Value::String(text) => Value::String(self.hide(&text)),
            Value::Array(items) => items.into_iter().map(|item| self.hide_in(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(key, item)| (self.hide(&key), self.hide_in(item))).collect()
            }
            other => other,
        }
    }

    pub fn text(&self, text: &str) -> Result<(), Problem> {
        if self.format == Format::Text { output::text(&self.hide(text)) } else { Ok(()) }
    }

    fn json(&self, document: &impl Serialize) -> Result<(), Problem> {
        output::json(&self.hide_in(serde_json::to_value(document).map_err(std::io::Error::from)?))
    }
}

/// How far a command takes the ports.
#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Prepare,
    Build,
    /// On this machine, with only these checks or all.
    Test(&'a MachineArgs, &'a [String]),
}

fn forecast<'a>(
    session: &'a Session,
    goal: Goal,
    printer: &Printer,
    plans: &mut Vec<Forecast<'a>>,
) -> Status {
    let last_phase = match goal {
        Goal::Prepare => LastPhase::Prepare,
        Goal::Build => LastPhase::Build,
        Goal::Test(machine, only) => LastPhase::Test(&session.test_config(machine, only)),
    };
    *plans = dry_run(&session.config, &session.workspace, &session.units, last_phase)?;
    for plan in plans {
        printer.text(&plan.to_string())?;
    }
    Ok(ExitStatus::Success)
}

impl Args {
    pub fn sessions(&self) -> Result<Vec<Session>, Problem> {
        self.building.sessions(&self.ports)
    }

    pub fn for_each<T: Default + Serialize>(
        &self,
        sessions: &[Session],
        goal: Goal,
        work: impl FnMut(&Session, &Printer, &mut T) -> Status,
    ) -> Status {
        Mode { dry_run: self.dry_run, format: self.format }.for_each(sessions, goal, work)
    }
}

/// Whether to work or only to plan, and how to print.
pub struct Mode {
    pub dry_run: bool,
    pub format: Format,
}

impl Mode {
    /// Does the work for each profile. One that fails does not stop the others.
    pub fn for_each<T: Default + Serialize>(
        &self,
        sessions: &[Session],
        goal: Goal,
        mut work: impl FnMut(&Session, &Printer, &mut T) -> Status,
    ) -> Status {
        let secrets = secrets_of(sessions.iter().flat_map(|session| session.units.iter()));
        let printer = Printer { format: self.format, secrets };
        let (mut worst, mut results) = (ExitStatus::Success, Vec::new());
        for session in sessions {
            let (mut plans, mut fields, mut error) = (Vec::new(), T::default(), None);
            let outcome = if self.dry_run {
                forecast(session, goal, &printer, &mut plans)
            } else {
                work(session, &printer, &mut fields)
            };
            let status = outcome.unwrap_or_else(|problem| {
                output::message(&printer.hide(&format!("error: {problem}")));
                let status = problem.status;
                error = Some(problem.into());
                status
            });
            // A failure is a result, so it outranks an error.
            worst = std::cmp::max_by_key(worst, status, |&status| (status == ExitStatus::Failure, status));
            results.push(ProfileResult {
                platform: session.workspace.platform,
                workspace: session.workspace.dir().display().to_string(),
                status: self.status_name(status),
                error,
                plans,
                fields,
            });
        }
        if self.format == Format::Json {
            printer.json(&Document { status: self.status_name(worst), results })?;
        } else if results.len() > 1 && !self.dry_run {
            printer.text("\n")?;
            for ProfileResult { platform, status, .. } in &results {
                printer.text(&format!("{:<12}{status}\n", platform.profile.name))?;
            }
        }
        Ok(worst)
    }

    fn status_name(&self, status: ExitStatus) -> &'static str {
        match status {
            ExitStatus::Success if self.dry_run => "planned",
            ExitStatus::Success => "pass",
            ExitStatus::Failure => "fail",
            _ => "error",
        }
    }
}
