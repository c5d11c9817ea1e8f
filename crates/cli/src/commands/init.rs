//! `loongsmith init`.

use std::path::PathBuf;

use loongsmith_base::{Cache, shell};
use loongsmith_report::ExitStatus;

use crate::{
    options::Format,
    output::{self, Status},
    terminal::Terminal,
};

#[derive(clap::Args)]
pub struct Args {
    /// A directory, an archive, pypi:NAME[==VERSION], crates:NAME[@VERSION], npm:NAME[@VERSION], debian:NAME, or the URL of an archive or of git+URL[#TAG]
    #[arg(value_name = "SOURCE", default_value = ".")]
    source: PathBuf,
    /// The port's directory [default: the source's own, or a new one with the package's name]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Use this build system: wheel, cargo, node-gyp, go, meson, cmake, autotools or make
    #[arg(long, value_name = "NAME")]
    driver: Option<String>,
    /// Use no network
    #[arg(long)]
    offline: bool,
    /// Install missing host programs without asking
    #[arg(long, short)]
    yes: bool,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> Status {
    let cache = Cache::locate(args.offline, Terminal::new(args.yes))?.open()?;
    let port = loongsmith_author::init(&cache, &args.source, args.out.as_deref(), args.driver.as_deref())?;
    if args.format == Format::Json {
        return output::json(&port).map(|()| ExitStatus::Success);
    }
    let directory = port.path.trim_end_matches('/');
    // A shipped port of the same name would win over a bare one.
    let given = if directory == "." || directory.contains('/') {
        directory.to_owned()
    } else {
        format!("./{directory}")
    };
    let notes: String = port.notes.iter().map(|note| format!("  note: {note}\n")).collect();
    output::text(&format!(
        "wrote {directory}/port.toml: {} {}, {}, with the {} driver\n{notes}next: loongsmith build {}\n",
        port.name,
        port.version,
        port.licence,
        port.driver,
        shell::quote(&given)
    ))?;
    Ok(ExitStatus::Success)
}
