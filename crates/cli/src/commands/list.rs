//! `loongsmith list`.

use loongsmith_recipe::Port;
use loongsmith_report::ExitStatus;
use loongsmith_target::{MODELS, PROFILES, Profile};
use serde_json::json;

use super::Status;
use crate::{options::Format, output};

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_enum, ignore_case = true, default_value_t)]
    format: Format,
}

fn recommended_for(profile: &Profile) -> Vec<&'static str> {
    MODELS.iter().filter(|model| model.profile == profile).map(|model| model.name).collect()
}

pub fn run(args: &Args) -> Status {
    let ports = Port::shipped()?;
    let recipes = || ports.iter().map(|port| &port.recipe);
    if args.format == Format::Json {
        let ports = recipes().map(|recipe| {
            json!({
                "name": recipe.name,
                "version": recipe.version,
                "summary": recipe.summary,
                "unbuilt": recipe.unbuilt,
                "licence": recipe.licence,
                "depends": recipe.depends,
                "build_depends": recipe.build_depends,
                "options": recipe.options,
            })
        });
        let profiles = PROFILES.iter().map(|profile| {
            json!({ "name": profile.name, "features": profile.features, "flags": profile.flags, "recommended_for": recommended_for(profile) })
        });
        let models = MODELS.iter().map(|model| json!({ "name": model.name, "core": model.core, "features": model.features, "profile": model.profile.name }));
        let document = json!({ "ports": Vec::from_iter(ports), "profiles": Vec::from_iter(profiles), "models": Vec::from_iter(models) });
        return output::json(&document).map(|()| ExitStatus::Success);
    }
    let mut text = "ports\n".to_owned();
    for recipe in recipes() {
        text += &format!("  {:<18}{:<10}{}\n", recipe.name, recipe.version, recipe.summary);
        text.extend(recipe.unbuilt.iter().map(|why| format!("      NEVER BUILT: {why}\n")));
        for (name, option) in recipe.options.iter().map(|(name, option)| (name, option.get_ref())) {
            let others = option
                .choices
                .iter()
                .filter(|choice| **choice != option.default && !option.list)
                .map(|choice| format!("|{}", choice.0));
            text += &format!(
                "      --set {name}={}{}: {}\n",
                option.default.0,
                others.collect::<String>(),
                option.help
            );
        }
    }
    text += "\nprofiles\n";
    for profile in &PROFILES {
        let line = format!(
            "  {:<12}{:<48}{}",
            profile.name,
            profile.flags.join(" "),
            recommended_for(profile).join(", ")
        );
        text += &format!("{}\n", line.trim_end());
    }
    output::text(&text).map(|()| ExitStatus::Success)
}
