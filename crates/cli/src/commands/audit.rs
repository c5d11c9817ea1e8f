//! `loongsmith audit`.

use std::{
    env,
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use loongsmith_audit::{Allowance, Options, Report, audit};
use loongsmith_base::files;
use loongsmith_report::{ExitStatus, Problem, Severity, UnknownName};
use loongsmith_target::{Distribution, Feature, Features, GlibcVersion, Model, Profile, System, World};

use crate::{
    options::{self, ReportFormat as Format},
    output::{self, paint},
};

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 fits; 1 fails; 2 unreadable input, or no ELF file in any; 3 unproven."
)]
pub struct Args {
    /// ELF files, static archives, wheels, jars, zips, tarballs, .deb, .rpm or directories
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The CPU profile to audit for [default: la464-lsx]
    #[arg(long, value_name = "NAME", value_parser = options::profile)]
    profile: Option<&'static Profile>,
    /// Audit for what this chip is known to have, such as 3A5000
    #[arg(long, value_name = "MODEL", value_parser = options::model, conflicts_with = "profile")]
    cpu: Option<&'static Model>,
    /// Hold the files to a system's loader, libraries and symbols: glibc-2.36, debian, musl, static, old-world, or a distribution
    #[arg(long, value_name = "NAME", value_parser = options::system_or_distribution)]
    system: Option<(System, Option<&'static Distribution>)>,
    /// The target's system ABI: new or old [default: new]
    #[arg(long, value_parser = options::world)]
    world: Option<World>,
    /// The target's root directory: audit the needed libraries too, and fail if one is missing
    #[arg(long, value_name = "DIR", value_parser = directory)]
    sysroot: Option<PathBuf>,
    /// Another directory in which to find needed libraries
    #[arg(long, value_name = "DIR", value_parser = directory)]
    library_dir: Vec<PathBuf>,
    /// The target's glibc, such as 2.36
    #[arg(long, value_name = "VERSION")]
    glibc: Option<GlibcVersion>,
    /// The target's page size: 4k, 16k or 64k
    #[arg(long, value_name = "SIZE", default_value = "16k", value_parser = options::page_size)]
    page_size: u64,
    /// Fail on any instruction above the target, even behind a CPU check
    #[arg(long)]
    strict: bool,
    /// Fail unless some input uses this feature, such as lasx
    #[arg(long, value_name = "FEATURE", value_delimiter = ',', value_parser = visible_feature)]
    require: Vec<Feature>,
    /// Accept what is above the target in a function; * and ? make a pattern
    #[arg(long, value_name = "FUNCTION=REASON")]
    allow: Vec<Allowance>,
    /// Fail objects of the normal code model: they are meant for a link with -mcmodel=medium
    #[arg(long)]
    medium_link: bool,
    /// Fail an rpath into this directory
    #[arg(long, value_name = "DIR")]
    build_tree: Vec<PathBuf>,
    /// Leave out the files and members that match; the report lists them
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// An earlier report in JSON: show only the findings that it lacks, and let them decide the exit status
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[arg(long, value_enum, ignore_case = true, default_value = "text")]
    format: Format,
    /// In text, show every finding and file; in JSON, list the functions of the target's own features too
    #[arg(long, short)]
    verbose: bool,
}

fn directory(path: &str) -> Result<PathBuf, String> {
    match fs_err::read_dir(path) {
        Ok(_) => Ok(path.into()),
        Err(error) => Err(error.to_string()),
    }
}

fn read_baseline(path: &Path) -> Result<Report, Problem> {
    /// A whole distribution's report is a tenth of this.
    const MAX_BYTES: u64 = 1 << 30;
    serde_json::from_str(&files::read_text(path, MAX_BYTES)?).map_err(|error| {
        Problem::new(format!("it is not an audit's JSON report: {error}"))
            .help("make one with `--format json`")
    })
}

fn visible_feature(name: &str) -> Result<Feature, String> {
    match name.trim().parse() {
        Ok(feature) if Features::ENCODED.has(feature) => Ok(feature),
        Ok(feature) => Err(format!("{feature} has no instructions of its own, so its use cannot be seen")),
        Err(_) => Err(UnknownName::new("feature", name, Features::ENCODED.iter()).help()),
    }
}

impl Args {
    fn options(&self) -> Options {
        let mut options = match self.cpu {
            Some(model) => Options::new(model),
            None => Options::new(self.profile.unwrap_or(Profile::DEFAULT)),
        };
        if let Some((system, distribution)) = self.system {
            options.hold_to(system);
            options.distribution = distribution;
            // A distribution may have a later glibc than its system promises.
            let glibc = distribution.and_then(|it| it.glibc).filter(|_| system.glibc().is_some());
            // A sysroot's own libraries may need its later glibc.
            options.glibc = glibc.or(options.glibc).filter(|_| self.sysroot.is_none());
        }
        options.world = self.world.unwrap_or(options.world);
        options.sysroot.clone_from(&self.sysroot);
        options.library_dirs.clone_from(&self.library_dir);
        options.glibc = self.glibc.or(options.glibc);
        options.page_size = self.page_size;
        options.strict = self.strict;
        options.require = self.require.iter().copied().collect();
        options.allowances.clone_from(&self.allow);
        options.medium_link = self.medium_link;
        options.build_trees.clone_from(&self.build_tree);
        options.exclude.clone_from(&self.exclude);
        // Needed libraries are found by their real paths, which are long.
        options.base = env::current_dir().ok().filter(|_| self.paths.iter().all(|path| path.is_relative()));
        options.all_functions = self.format == Format::Html || (self.format == Format::Json && self.verbose);
        options
    }
}

pub fn run(args: &Args) -> Result<ExitStatus, Problem> {
    options::named_system(args.system.map(|(system, _)| system), args.world)?;
    let during = |path: &Path, problem: Problem| problem.during(format!("the baseline `{}`", path.display()));
    let read = |path| Ok::<_, Problem>((path, read_baseline(path).map_err(|problem| during(path, problem))?));
    let baseline = args.baseline.as_deref().map(read).transpose()?;
    let mut report = audit(&args.paths, &args.options());
    if let Some((path, earlier)) = baseline {
        report.compare_with(&earlier).map_err(|problem| during(path, problem))?;
    }
    output::raw(&match args.format {
        Format::Text if args.verbose => report.full_text(paint()),
        Format::Text => report.text(paint()),
        Format::Json => loongsmith_report::json(&report).map_err(io::Error::from)?,
        Format::Sarif => report.sarif(&env::current_dir().unwrap_or_default()),
        Format::Html => report.html(),
    })?;
    let status = report.exit_status();
    // The report may be going to a file, and the reason why the job was not done must still be seen.
    if status == ExitStatus::Error && !(args.format == Format::Text && io::stdout().is_terminal()) {
        for finding in report.all_findings().filter(|finding| finding.severity == Severity::Error).take(5) {
            output::message(&format!("error: {}: {}", finding.path, finding.message));
        }
    }
    Ok(status)
}
