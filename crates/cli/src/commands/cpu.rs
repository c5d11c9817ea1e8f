//! `loongsmith cpu`.

use std::path::{Path, PathBuf};

use loongsmith_base::files;
use loongsmith_report::{ExitStatus, Problem};
use loongsmith_target::{Cpu, Features, MipsLoongson, Model};
use loongsmith_toolchain::host;

use crate::{
    options::{self, Format},
    output,
};

const MAX_TEXT_BYTES: u64 = 4 << 20;

#[derive(clap::Args)]
pub struct Args {
    /// A model such as 3A6000, or a file (`-` for stdin); by default this machine
    #[arg(value_name = "MODEL|FILE")]
    subject: Option<PathBuf>,
    /// The same as giving a model
    #[arg(long, value_name = "MODEL", value_parser = options::model, conflicts_with = "subject")]
    cpu: Option<&'static Model>,
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

#[derive(serde::Serialize)]
struct Document<'a> {
    model: Option<&'a str>,
    core: Option<&'a str>,
    features: Features,
    switched_off: Features,
    unknown: Features,
    profile: &'a str,
    flags: &'a [&'a str],
}

fn identify(subject: &Path) -> Result<Cpu, Problem> {
    let name = subject.to_string_lossy();
    let file = if name == "-" { Path::new("/dev/stdin") } else { subject };
    let mips = |text: &str| {
        MipsLoongson::in_text(text).map(|cpu| Problem::new(cpu.to_string()).help(MipsLoongson::HELP))
    };
    // A missing `3a5000.txt` must not pass for the model in its name.
    if !name.contains(['/', '.']) && (!file.exists() || file.is_dir()) {
        return Model::named(&name).map(Cpu::from).map_err(|error| {
            mips(&name).unwrap_or_else(|| {
                Problem::new(format!("{error}, and no file has that name")).help(error.help())
            })
        });
    }
    let text = files::read_lossy(file, MAX_TEXT_BYTES)?;
    Cpu::from_text(&text).ok_or_else(|| {
        if let Some(problem) = mips(&text) {
            return problem.during(format!("`{name}`"));
        }
        Problem::new(format!(
            "`{name}` describes no LoongArch CPU: it has neither a known model nor LoongArch's flags"
        ))
        .help("save the whole output of `lscpu` or `cat /proc/cpuinfo` on the LoongArch machine")
    })
}

pub fn run(args: &Args) -> Result<ExitStatus, Problem> {
    let cpu = match (&args.subject, args.cpu) {
        (Some(subject), _) => identify(subject)?,
        (None, Some(model)) => model.into(),
        (None, None) => host::cpu()?,
    };
    let profile = cpu.profile();
    let (switched_off, unknown) = match cpu.model {
        Some(model) => (model.features.without(cpu.features), model.uncertain.without(cpu.features)),
        None => (Features::NONE, Features::V1_1.without(cpu.features)),
    };
    if args.format == Format::Json {
        output::json(&Document {
            model: cpu.name.as_deref(),
            core: cpu.model.map(|model| model.core),
            features: cpu.features,
            switched_off,
            unknown,
            profile: profile.name,
            flags: profile.flags,
        })?;
        return Ok(ExitStatus::Success);
    }
    let core = cpu.model.map_or("not in the table: judged by its flags alone", |model| model.core);
    let mut text = format!(
        "model     {} ({core})\nfeatures  {}\n",
        cpu.name.as_deref().unwrap_or("unnamed"),
        cpu.features
    );
    for (label, features) in [("off", switched_off), ("unknown", unknown)] {
        if !features.is_empty() {
            text += &format!("{label:<10}{features}\n");
        }
    }
    output::text(&format!("{text}profile   {}\nflags     {}\n", profile.name, profile.flags.join(" ")))?;
    Ok(ExitStatus::Success)
}
