//! `loongsmith verify`.

use std::path::PathBuf;

use loongsmith_build::gate::Requires;
use loongsmith_release::{Release, System, Verification, verify};
use loongsmith_report::ExitStatus;
use loongsmith_target::{Model, Platform};
use serde::Serialize;

use crate::{
    options::{self, Format},
    output::{self, Status},
    session::Tools,
};

#[derive(clap::Args)]
pub struct Args {
    /// A directory that `release` wrote
    #[arg(value_name = "DIR")]
    dir: PathBuf,
    /// Also build it again from its records, and compare the bytes
    #[arg(long)]
    rebuild: bool,
    /// Also tell whether this CPU and system can run it
    #[arg(long)]
    here: bool,
    /// With --here: judge this chip instead, and the system whose root directory is --sysroot
    #[arg(long, value_name = "MODEL", value_parser = options::model, requires = "here")]
    cpu: Option<&'static Model>,
    #[command(flatten)]
    tools: Tools,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Document<'a> {
    status: &'static str,
    #[serde(flatten)]
    platform: Platform,
    requires: &'a Requires,
    #[serde(flatten)]
    verification: Verification,
}

pub fn run(args: &Args) -> Status {
    let release = Release::open(&args.dir)?;
    let config = if args.rebuild { Some(args.tools.config(release.manifest.platform.system)?) } else { None };
    let system = System { cpu: args.cpu, sysroot: args.tools.sysroot.as_deref() };
    let verification = verify(&release, config.as_ref(), args.here.then_some(&system))?;
    let (manifest, passed) = (&release.manifest, verification.passed());
    match args.format {
        Format::Text => output::text(&format!(
            "{verification}{} {}\n",
            args.dir.display(),
            if passed { "is verified" } else { "FAILS verification" }
        ))?,
        Format::Json => output::json(&Document {
            status: if passed { "pass" } else { "fail" },
            platform: manifest.platform,
            requires: &manifest.requires,
            verification,
        })?,
    }
    Ok(ExitStatus::success_if(passed))
}
