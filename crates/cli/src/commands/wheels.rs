//! `loongsmith wheels`.

use std::path::PathBuf;

use loongsmith_build::{Context, build_packages, check::test_for_release, python::interpreter};
use loongsmith_release::{Destination, Extras};
use loongsmith_report::{Problem, counted};
use loongsmith_target::System;
use loongsmith_wheelhouse::{Difference, Order, Requirements, Table, Wheelhouse};
use serde::Serialize;

use crate::{
    commands::{
        build::Built,
        profiles::{Error, Goal, Mode, Printer},
        release::Released,
    },
    options::Format,
    output::{self, Status},
    session::{Building, MachineArgs, Session},
};

#[derive(clap::Args)]
pub struct Args {
    /// Such as `flask` or `numpy>=2`
    #[arg(value_name = "REQUIREMENT")]
    requirements: Vec<String>,
    /// A requirements file, or a pylock.toml; may repeat
    #[arg(long = "requirement", short = 'r', value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A constraints file; may repeat
    #[arg(long, short, value_name = "FILE")]
    constraint: Vec<PathBuf>,
    /// The target's Python: 3.11 or 3.13 [default: 3.13]
    #[arg(long, value_name = "X.Y")]
    python: Option<String>,
    /// A new or empty directory; with several profiles, each gets a directory in it
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// Take a project's wheel from this port; may repeat
    #[arg(long, value_name = "PORT")]
    port: Vec<PathBuf>,
    /// Your own table of projects' libraries and settings; may repeat
    #[arg(long, value_name = "FILE")]
    table: Vec<PathBuf>,
    /// Resolve again, and do not keep the versions of an earlier run
    #[arg(long, short = 'U')]
    upgrade: bool,
    /// Include the toolchain's packages and the sources, so that a rebuild needs nothing else
    #[arg(long)]
    carry: bool,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    building: Building,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

#[derive(Default, Serialize)]
struct Document {
    #[serde(flatten)]
    released: Released,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failures: Vec<Error>,
    differences: Vec<Difference>,
}

impl Args {
    fn order(&self, session: &Session) -> Result<Order, Problem> {
        let (table, platform) = (Table::read(&self.table)?, session.workspace.platform);
        if platform.system == System::Static {
            return Err(Problem::new(
                "the system static has no loader, so its Python could load no extension",
            )
            .help("choose another `--system`"));
        }
        let (python, interpreter) =
            table.python(self.python.as_ref().unwrap_or(&interpreter::DEFAULT.python.to_string()))?;
        let test = session.test_config(&self.machine, &[]);
        Ok(Order {
            requirements: Requirements::read(&self.files, &self.constraint, &self.requirements)?,
            request: self.building.request(&self.port, platform),
            machine: format!("{} {:?} {}", test.place(), test.target, self.carry),
            upgrade: self.upgrade,
            python,
            interpreter,
            table,
        })
    }
}

pub fn run(args: &Args) -> Status {
    args.machine.simulation()?;
    let sessions = args.building.sessions(&args.port)?;
    let destination = Destination { out: &args.out, has_several_profiles: sessions.len() > 1 };
    Mode { dry_run: false, format: args.format }.for_each(
        &sessions,
        Goal::Build,
        |session, printer, document: &mut Document| {
            let (order, out) = (args.order(session)?, destination.dir(session.workspace.platform));
            let manifest = match order.finished(&out)? {
                Some((manifest, differences)) => {
                    printer.text(&format!("{} is up to date\n", out.display()))?;
                    document.released.tested.built = Built::recorded(&manifest, &session.workspace);
                    document.differences = differences;
                    manifest
                }
                None => {
                    destination.validate(&session.workspace, &session.units)?;
                    let context = session.open()?;
                    let wheelhouse = loongsmith_wheelhouse::build(&context, &order)?;
                    let packages = check(args, session, &context, &wheelhouse, printer, document)?;
                    let extras = Extras { carry: args.carry, packaging: None };
                    loongsmith_release::write(&context, &packages, &out, &extras)?
                }
            };
            document.released.tested.built.starts_on = Some(manifest.starts_on());
            let status = document.released.add(printer, manifest, &out);
            document
                .differences
                .iter()
                .try_for_each(|difference| printer.text(&format!("  warning: {difference}\n")))?;
            status
        },
    )
}

/// Checks the wheels that there are, and fails with every cause if the wheelhouse is not whole.
fn check<'a>(
    args: &Args,
    session: &Session,
    context: &Context,
    wheelhouse: &'a Wheelhouse,
    printer: &Printer,
    document: &mut Document,
) -> Result<Vec<loongsmith_build::Package<'a>>, Problem> {
    let (tested, mut failures, mut packages) =
        (&mut document.released.tested, wheelhouse.failures.clone(), Vec::new());
    document.differences.clone_from(&wheelhouse.differences);
    match wheelhouse.units.as_ref().map(|units| build_packages(context, units)) {
        Some(Ok(built)) => packages = built,
        Some(Err(problem)) => failures.push(problem),
        None => {}
    }
    if !packages.is_empty() {
        for package in &mut packages {
            package.rebuilt = package.rebuilt.take().or(wheelhouse.rebuilt.get(&package.unit.name).cloned());
            tested.built.add(package);
        }
        let known = failures.len();
        let outcome = test_for_release(
            context,
            &packages,
            &session.test_config(&args.machine, &[]),
            &mut |unit, result| {
                if let Some(failure) = &result.failure {
                    let name = if unit.requested { &*result.name } else { &unit.name };
                    failures.push(
                        Problem::failed(format!("{name}: its check failed: {failure}"))
                            .note(&result.output)
                            .note(format!("full log: {}", result.log.display()))
                            .help("require another version, or correct its build with `--table` or `--port`"),
                    );
                }
                tested.add(printer, unit, result)
            },
        );
        failures.extend(outcome.err().filter(|_| failures.len() == known));
    }
    if failures.is_empty() {
        return Ok(packages);
    }
    failures.iter().for_each(|failure| output::message(&printer.hide(&format!("\nerror: {failure}"))));
    let mut problem = Problem::failed(format!(
        "the wheelhouse has {}, so it was not written",
        counted(failures.len() as u64, "failure")
    ));
    if !wheelhouse.unchecked.is_empty() {
        problem = problem
            .note(format!("not checked, for want of a dependency: {}", wheelhouse.unchecked.join(", ")));
    }
    if let Some(last) = packages.last() {
        problem = problem.note(format!("the finished wheels are kept in `{}`", last.prefix().display()));
    }
    document.failures = failures.into_iter().map(Error::from).collect();
    output::message("");
    Err(problem.help("fix these and run the command again, which does only what is left"))
}
