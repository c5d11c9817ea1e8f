//! `loongsmith list`.

use std::collections::BTreeMap;

use loongsmith_recipe::{Name, NonEmpty, Port, PortOption, Recipe};
use loongsmith_report::ExitStatus;
use loongsmith_target::{
    DISTRIBUTIONS, Distribution, Features, MODELS, Model, PROFILES, Profile, System, World,
};
use serde::Serialize;

use crate::{
    options::Format,
    output::{self, Status},
};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Document {
    ports: Vec<PortEntry>,
    profiles: Vec<ProfileEntry>,
    systems: Vec<SystemEntry>,
    distributions: &'static [Distribution],
    models: Vec<ModelEntry>,
}

#[derive(Serialize)]
struct PortEntry {
    name: Name,
    version: NonEmpty,
    summary: String,
    unbuilt: Option<NonEmpty>,
    licence: NonEmpty,
    depends: Vec<NonEmpty>,
    build_depends: Vec<NonEmpty>,
    options: BTreeMap<Name, PortOption>,
}

#[derive(Serialize)]
struct ProfileEntry {
    name: &'static str,
    features: Features,
    flags: &'static [&'static str],
    recommended_for: Vec<&'static str>,
}

#[derive(Serialize)]
struct SystemEntry {
    name: System,
    worlds: &'static [World],
    aliases: Vec<&'static str>,
    starts_on: Vec<&'static str>,
}

#[derive(Serialize)]
struct ModelEntry {
    name: &'static str,
    core: &'static str,
    features: Features,
    profile: &'static str,
}

fn port_entry(port: Port) -> PortEntry {
    let Recipe { name, version, summary, unbuilt, licence, depends, build_depends, options, .. } =
        port.recipe;
    let options = options.into_iter().map(|(name, option)| (name, option.into_inner())).collect();
    let [depends, build_depends] =
        [depends, build_depends].map(|list| list.into_iter().map(|entry| entry.name).collect());
    PortEntry { name, version, summary, unbuilt, licence, depends, build_depends, options }
}

fn profile_entry(profile: &Profile) -> ProfileEntry {
    let models = MODELS.iter().filter(|model| model.profile == profile);
    let Profile { name, features, flags } = *profile;
    ProfileEntry { name, features, flags, recommended_for: models.map(|model| model.name).collect() }
}

fn system_entry(system: System) -> SystemEntry {
    let aliases = DISTRIBUTIONS.iter().filter(|it| it.system == system).map(|it| it.name).collect();
    let starts_on = Distribution::running(system).map(|it| it.name).collect();
    SystemEntry { name: system, worlds: system.worlds(), aliases, starts_on }
}

fn model_entry(&Model { name, core, features, profile, .. }: &Model) -> ModelEntry {
    ModelEntry { name, core, features, profile: profile.name }
}

pub fn run(args: &Args) -> Status {
    let document = Document {
        ports: Port::shipped()?.into_iter().map(port_entry).collect(),
        profiles: PROFILES.iter().map(profile_entry).collect(),
        systems: System::ALL.map(system_entry).into(),
        distributions: &DISTRIBUTIONS,
        models: MODELS.iter().map(model_entry).collect(),
    };
    match args.format {
        Format::Text => output::text(&describe(&document))?,
        Format::Json => output::json(&document)?,
    }
    Ok(ExitStatus::Success)
}

fn describe(document: &Document) -> String {
    let mut text = "ports\n".to_owned();
    for port in &document.ports {
        text += &format!("  {:<18}{:<9} {}\n", port.name, port.version, port.summary);
        if let Some(why) = &port.unbuilt {
            text += &format!("      NEVER BUILT: {why}\n");
        }
        for (name, option) in &port.options {
            text += &format!("      --set {name}={}", option.default.0);
            for choice in &option.choices {
                if *choice != option.default && !option.list {
                    text += &format!("|{}", choice.0);
                }
            }
            text += &format!(": {}\n", option.help);
        }
    }
    text += "\nprofiles\n";
    for ProfileEntry { name, flags, recommended_for, .. } in &document.profiles {
        text += format!("  {name:<12}{:<48}{}", flags.join(" "), recommended_for.join(", ")).trim_end();
        text.push('\n');
    }
    text += "\nsystems, and the distributions whose names stand for them\n";
    for SystemEntry { name, aliases, .. } in &document.systems {
        text += &format!("  {name:<12}{}\n", aliases.join(", "));
    }
    text
}
