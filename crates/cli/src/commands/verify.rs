//! `loongsmith verify`.

use std::path::{Path, PathBuf};

use loongsmith_forge::{Means, Release, Verification};
use loongsmith_report::{ExitStatus, Problem};
use loongsmith_target::{Cpu, Model};
use loongsmith_toolchain::host;
use serde_json::json;

use super::Status;
use crate::{
    options::{self, Format},
    output,
    session::Tools,
};

/// What Loongson's systems have.
const USUAL_PAGE_SIZE: u64 = 16 << 10;

#[derive(clap::Args)]
pub struct Args {
    /// A folder that `release` wrote
    #[arg(value_name = "DIR")]
    dir: PathBuf,
    /// Also build it again from its records, and compare the bytes
    #[arg(long)]
    rebuild: bool,
    /// Also tell whether this CPU and system can run it
    #[arg(long)]
    here: bool,
    /// With --here: judge this chip instead, and the system whose root folder is --sysroot
    #[arg(long, value_name = "MODEL", value_parser = options::model, requires = "here")]
    cpu: Option<&'static Model>,
    #[command(flatten)]
    tools: Tools,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

impl Args {
    fn here(&self, release: &Release, verification: &mut Verification) -> Result<(), Problem> {
        let cpu: Option<Cpu> = match self.cpu {
            Some(model) => Some(model.into()),
            None => host::IS_LOONGARCH.then(host::cpu).transpose()?,
        };
        let (root, page_size) = match self.tools.sysroot.as_deref() {
            Some(root) => (fs_err::read_dir(root).map(|_| root)?, USUAL_PAGE_SIZE),
            None if cpu.is_some() && !host::IS_LOONGARCH => {
                return Err(Problem::new(
                    "`--cpu` names the chip, but this machine's system is not for LoongArch",
                )
                .help("name a copy of the system's root folder with `--sysroot`"));
            }
            None => (Path::new("/"), host::page_size()),
        };
        release.verify_here(cpu.as_ref(), root, page_size, verification);
        Ok(())
    }
}

pub fn run(args: &Args) -> Status {
    let release = Release::open(&args.dir)?;
    let mut verification = release.verify()?;
    // Records that are not the release's own must not be built from.
    if args.rebuild && verification.passed() {
        let means = args.tools.means(release.manifest.world)?;
        release.rebuild(&Means { cache: means.cache.open()?, ..means }, &mut verification)?;
    } else {
        let why = if args.rebuild { "the release is damaged" } else { "`--rebuild` does that" };
        verification.not_checked.push(format!("that the sources give these artifacts ({why})"));
    }
    if args.here {
        args.here(&release, &mut verification)?;
    } else {
        let gap = "that a given CPU and system, with its libraries, can run it (`--here` does that)";
        verification.not_checked.push(gap.to_owned());
    }
    let (manifest, passed) = (&release.manifest, verification.passed());
    match args.format {
        Format::Text => output::text(&format!(
            "{verification}{} {}\n",
            args.dir.display(),
            if passed { "is verified" } else { "FAILS verification" }
        ))?,
        Format::Json => output::json(&json!({
            "status": if passed { "pass" } else { "fail" },
            "profile": manifest.profile,
            "world": manifest.world,
            "requires": manifest.requires,
            "findings": verification.findings,
            "checked": verification.checked,
            "not_checked": verification.not_checked,
        }))?,
    }
    Ok(ExitStatus::success_if(passed))
}
