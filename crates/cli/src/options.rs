//! Options that several commands share.

use loongsmith_report::{Problem, UnknownName};
use loongsmith_target::{Distribution, MipsLoongson, Model, Profile, System, World, system_named};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// For the commands whose result is a list of findings.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum ReportFormat {
    Text,
    Json,
    Sarif,
    Html,
}

pub fn explained<T>(result: Result<T, UnknownName>) -> Result<T, String> {
    result.map_err(|error| format!("{error}; {}", error.help()))
}

pub fn profile(name: &str) -> Result<&'static Profile, String> {
    explained(Profile::named(name))
}

pub fn model(name: &str) -> Result<&'static Model, String> {
    explained(Model::named(name)).map_err(|unknown| {
        MipsLoongson::in_text(name).map_or(unknown, |cpu| format!("{cpu}; {}", MipsLoongson::HELP))
    })
}

pub fn world(name: &str) -> Result<World, String> {
    explained(name.parse())
}

pub fn page_size(size: &str) -> Result<u64, String> {
    let plain = size.to_ascii_lowercase().replace(' ', "");
    match plain.trim_end_matches(['k', 'i', 'b']) {
        "4" | "4096" => Ok(4 << 10),
        "16" | "16384" => Ok(16 << 10),
        "64" | "65536" => Ok(64 << 10),
        _ => Err("LoongArch kernels have pages of 4k, 16k or 64k".to_owned()),
    }
}

pub fn system(name: &str) -> Result<System, String> {
    explained(system_named(name))
}

pub fn system_or_distribution(name: &str) -> Result<(System, Option<&'static Distribution>), String> {
    Ok((system(name)?, Distribution::named(name)))
}

/// The system that `--system` and `--world` name together, if they name one.
pub fn named_system(system: Option<System>, world: Option<World>) -> Result<Option<System>, Problem> {
    match (system, world) {
        (Some(system), Some(world)) if !system.worlds().contains(&world) => {
            Err(Problem::new(format!("the system {system} is not of the {world} world"))
                .help("leave `--world` out"))
        }
        (None, Some(World::Old)) => Ok(Some(System::OldWorld)),
        _ => Ok(system),
    }
}
