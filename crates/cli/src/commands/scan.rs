//! `loongsmith scan`.

use std::{
    env,
    io::{self, IsTerminal},
    path::PathBuf,
};

use loongsmith_base::Cache;
use loongsmith_report::{ExitStatus, Problem, Severity, counted, listed};
use loongsmith_scan::{Allowance, ConfigScripts, Options, Report, scan};
use loongsmith_target::{Distribution, System};
use loongsmith_toolchain::{Package, unpack};

use crate::{
    options::{self, ReportFormat as Format},
    output,
    terminal::Terminal,
};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 no findings; 1 findings; 2 unreadable input, or no source in it.")]
pub struct Args {
    /// A source directory, a tar or zip archive of one, or one file
    #[arg(value_name = "PATH")]
    path: PathBuf,
    /// Also report what this system lacks: glibc-2.36, debian, musl, static, old-world, or a distribution
    #[arg(long, value_name = "NAME", value_parser = options::system_or_distribution)]
    system: Option<(System, Option<&'static Distribution>)>,
    /// Silence a rule, everywhere or in the files that match; may repeat
    #[arg(long, value_name = "RULE[:PATTERN]=REASON")]
    allow: Vec<Allowance>,
    /// Leave out the files and directories that match; the report lists them
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Leave out milder findings, also from the exit status
    #[arg(long, value_enum, ignore_case = true, default_value = "note")]
    severity: MinSeverity,
    /// Print a patch with the mechanical repairs, instead of the report; no file is changed
    #[arg(long, conflicts_with = "format")]
    fix: bool,
    /// For --fix, use only what is in the cache
    #[arg(long)]
    offline: bool,
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum MinSeverity {
    Note,
    Warning,
    Error,
}

pub fn run(args: &Args) -> Result<ExitStatus, Problem> {
    let mut options = Options::default();
    options.system = args.system.map(|(system, _)| system);
    options.glibc = args.system.and_then(|(_, distribution)| distribution?.glibc);
    options.exclude.clone_from(&args.exclude);
    options.allowances.clone_from(&args.allow);
    options.min_severity = match args.severity {
        MinSeverity::Note => Severity::Note,
        MinSeverity::Warning => Severity::Warning,
        MinSeverity::Error => Severity::Error,
    };
    let report = scan(&args.path, &options)?;
    match args.format {
        _ if args.fix => fix(&report, args.offline),
        Format::Text => output::raw(&report.text(output::paint())),
        Format::Json => output::json(&report),
        Format::Sarif => output::raw(&report.sarif(&env::current_dir().unwrap_or_default())),
        Format::Html => output::raw(&report.html()),
    }?;
    if !report.is_complete() {
        output::message(&format!("error: `{}` was not scanned in full", args.path.display()));
    }
    Ok(report.exit_status())
}

fn fix(report: &Report, offline: bool) -> Result<(), Problem> {
    let scripts = report.needs_config_scripts().then(|| config_scripts(offline)).transpose()?;
    let (patch, paths) = report.patch(scripts.as_ref());
    if io::stdout().is_terminal() {
        output::text(&String::from_utf8_lossy(&patch))?;
    } else {
        output::bytes(&patch)?;
    }
    output::message(&match paths[..] {
        [] => {
            format!("nothing to repair mechanically, of {}", counted(report.findings.len() as u64, "finding"))
        }
        _ => format!(
            "the patch changes {}: review it, apply it with `patch -p1` at the top of the tree or beside a single file, and scan again",
            listed(paths, 5)
        ),
    });
    Ok(())
}

/// The copies that the toolchain's root has, without making the root.
fn config_scripts(offline: bool) -> Result<ConfigScripts, Problem> {
    let cache = Cache::locate(offline, Terminal::new(false))?.open()?;
    let package = unpack(&cache, || Package::named(&cache, &["autotools-dev"]))
        .map_err(|problem| problem.during("cannot get a fresh config.guess and config.sub"))?;
    let read = |name| fs_err::read(package.join("usr/share/misc").join(name));
    Ok(ConfigScripts { guess: read("config.guess")?, sub: read("config.sub")? })
}
