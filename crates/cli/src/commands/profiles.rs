//! What `prepare`, `build`, `test` and `release` share: one result for each profile.

use std::path::PathBuf;

use loongsmith_base::redact::{self, Secrets};
use loongsmith_build::{dry_run, secrets_of};
use loongsmith_report::{ExitStatus, Problem};
use serde_json::{Map, Value, json};

use super::Status;
use crate::{
    options::Format,
    output,
    session::{Building, Session},
};

#[derive(clap::Args)]
#[group(id = "ports-and-profiles")]
pub struct Args {
    /// Shipped names (see `list`), or folders with a port.toml
    #[arg(required = true, value_name = "PORT")]
    ports: Vec<PathBuf>,
    #[command(flatten)]
    building: Building,
    /// Print the plan, and change nothing
    #[arg(long, short = 'n')]
    pub dry_run: bool,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

/// One profile's result. Text is printed as it comes, and JSON at the end.
pub struct Outcome {
    format: Format,
    fields: Map<String, Value>,
    secrets: Secrets,
}

impl Outcome {
    fn hide(&self, text: &str) -> String {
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

    /// Adds to the list of this name in the JSON.
    pub fn push(&mut self, list: &str, item: Value) {
        if let Value::Array(items) = self.fields.entry(list).or_insert(json!([])) {
            items.push(item);
        }
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.fields.insert(name.to_owned(), value);
    }
}

fn forecast(session: &Session, outcome: &mut Outcome) -> Status {
    for unit in dry_run(&session.config, &session.workspace, &session.units)? {
        outcome.text(&unit.to_string())?;
        outcome.push("plans", json!(unit));
    }
    Ok(ExitStatus::Success)
}

impl Args {
    pub fn sessions(&self) -> Result<Vec<Session>, Problem> {
        self.building.sessions(&self.ports)
    }

    /// Does the work for each profile. One that fails does not stop the others.
    pub fn for_each(
        &self,
        sessions: &[Session],
        mut work: impl FnMut(&Session, &mut Outcome) -> Status,
    ) -> Status {
        let (mut statuses, mut results) = (Vec::new(), Vec::new());
        for session in sessions {
            let mut outcome = Outcome {
                format: self.format,
                fields: Map::new(),
                secrets: secrets_of(session.units.iter()),
            };
            let result =
                if self.dry_run { forecast(session, &mut outcome) } else { work(session, &mut outcome) };
            let status = result.unwrap_or_else(|problem| {
                output::message(&outcome.hide(&format!("error: {problem}")));
                outcome.set(
                    "error",
                    json!({ "message": problem.message, "notes": problem.notes, "help": problem.help }),
                );
                problem.exit_status()
            });
            outcome.set("profile", json!(session.workspace.platform.profile.name));
            outcome.set("system", json!(session.workspace.platform.system));
            outcome.set("world", json!(session.workspace.platform.world()));
            outcome.set("workspace", json!(session.workspace.dir().to_string_lossy()));
            outcome.set("status", json!(self.word(status)));
            statuses.push(status);
            results.push(outcome.hide_in(Value::Object(outcome.fields.clone())));
        }
        // A failure is a result, so it outranks an error.
        let worst = statuses.iter().copied().max_by_key(|&status| (status == ExitStatus::Failure, status));
        let status = worst.unwrap_or(ExitStatus::Success);
        if self.format == Format::Json {
            output::json(&json!({ "status": self.word(status), "results": results }))?;
        } else if sessions.len() > 1 && !self.dry_run {
            let line = |(session, status): (&Session, &ExitStatus)| {
                format!("{:<12}{}\n", session.workspace.platform.profile.name, self.word(*status))
            };
            output::text(&format!("\n{}", sessions.iter().zip(&statuses).map(line).collect::<String>()))?;
        }
        Ok(status)
    }

    fn word(&self, status: ExitStatus) -> &'static str {
        match status {
            ExitStatus::Success if self.dry_run => "planned",
            ExitStatus::Success => "pass",
            ExitStatus::Failure => "fail",
            _ => "error",
        }
    }
}
