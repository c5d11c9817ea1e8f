//! `loongsmith test`.

use std::path::PathBuf;

use loongsmith_build::{
    Unit,
    check::{self, CheckResult, Junit, TestConfig, TestSummary},
};
use loongsmith_recipe::Name;
use loongsmith_report::{ExitStatus, Problem};
use serde::Serialize;

use crate::{
    commands::{
        build::{Built, build},
        profiles::{self, Goal, Printer},
    },
    output::Status,
    session::{MachineArgs, Session},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    common: profiles::Args,
    #[command(flatten)]
    machine: MachineArgs,
    /// Run only this check; may repeat
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    check: Vec<String>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

#[derive(Default, Serialize)]
pub struct Tested {
    #[serde(flatten)]
    pub built: Built,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    checks: Vec<PortCheck>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_checked: Vec<NotChecked>,
}

#[derive(Serialize)]
struct PortCheck {
    port: Name,
    #[serde(flatten)]
    result: CheckResult,
}

#[derive(Serialize)]
struct NotChecked {
    port: Name,
    name: String,
    reason: &'static str,
}

pub fn run(args: &Args) -> Status {
    let mut junit = Junit::begin(if args.common.dry_run { None } else { args.junit.as_deref() })?;
    args.machine.simulation()?;
    let sessions = args.common.sessions()?;
    for session in &sessions {
        session.test_config(&args.machine, &args.check).validate(&session.units)?;
    }
    let status = args.common.for_each(
        &sessions,
        Goal::Test(&args.machine, &args.check),
        |session, printer, tested| {
            let config = session.test_config(&args.machine, &args.check);
            test(session, &config, printer, tested, &mut junit).inspect_err(|problem| {
                junit.add_error(session.workspace.platform.profile.name, &printer.hide(&problem.to_string()));
            })
        },
    )?;
    junit.save()?;
    Ok(status)
}

fn test(
    session: &Session,
    test: &TestConfig,
    printer: &Printer,
    tested: &mut Tested,
    junit: &mut Junit,
) -> Status {
    let (context, packages) = build(session, printer, &mut tested.built)?;
    let summary = check::test(&context, &packages, test, &mut |unit, result| {
        junit.add(&unit.name, unit.platform.profile.name, result);
        tested.add(printer, unit, result)
    })?;
    for unit in session.units.iter().filter(|unit| unit.requested) {
        for (name, reason) in test.left_out(unit) {
            junit.add_left_out(&unit.name, unit.platform.profile.name, &name, reason);
            printer.text(&format!("  not checked: {name}: {reason}\n"))?;
            tested.not_checked.push(NotChecked { port: unit.name.clone(), name, reason });
        }
    }
    let TestSummary { passed, failed, skipped, .. } = summary;
    let skipped = if skipped == 0 { String::new() } else { format!(", {skipped} checked nothing") };
    printer.text(&format!(
        "checks for {} on {}: {passed} passed, {failed} failed{skipped}\n",
        session.workspace.platform.profile.name,
        test.place()
    ))?;
    summary.verdict().map(ExitStatus::success_if)
}

impl Tested {
    /// Keeps a result and prints it, under a heading for its port and machine.
    pub fn add(&mut self, printer: &Printer, unit: &Unit, result: &CheckResult) -> Result<(), Problem> {
        let machine = &result.machine;
        if self.checks.last().is_none_or(|last| last.port != unit.name || last.result.machine != *machine) {
            let pages =
                machine.page_size.map(|size| format!("; {} KiB pages", size >> 10)).unwrap_or_default();
            printer.text(&format!("{} on {} ({}{pages})\n", unit.name, machine.name, machine.cpu))?;
            for limit in &machine.limits {
                printer.text(&format!("  note: {limit}\n"))?;
            }
        }
        self.checks.push(PortCheck { port: unit.name.clone(), result: result.clone() });
        printer.text(&result.to_string())
    }
}
