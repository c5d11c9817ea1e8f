//! What knows each build system. To add one, implement [`Driver`] in a new file, and name it in `mod` and in [`DRIVERS`].

mod autotools;
mod bazel;
mod cargo;
pub mod checkout;
mod cmake;
mod configured;
mod go;
mod interface;
mod make;
mod meson;
mod script;
mod variables;
mod wheel;

use loongsmith_base::Result;
use loongsmith_recipe::{Invalid, Port, Section, Step, at};
use loongsmith_report::{Problem, UnknownName};
use serde::de::DeserializeOwned;

pub use self::{
    cargo::fence_cargo_workspace,
    interface::{Driver, StepContext},
    variables::apply_step,
};

const DRIVERS: &[Registration] = &[
    register::<make::Make>("make"),
    register::<autotools::Autotools>("autotools"),
    register::<cmake::Cmake>("cmake"),
    register::<meson::Meson>("meson"),
    register::<bazel::Bazel>("bazel"),
    register::<cargo::Cargo>("cargo"),
    register::<go::Go>("go"),
    register::<wheel::Wheel>("wheel"),
    register::<script::Script>("script"),
];

struct Registration {
    name: &'static str,
    /// Reads the settings from the recipe's text, so that an error has its line.
    validate: fn(&Section, &Step) -> std::result::Result<(), Invalid>,
    read: fn(toml::Table) -> Option<Box<dyn Driver>>,
}

const fn register<D: Driver + DeserializeOwned + 'static>(name: &'static str) -> Registration {
    Registration {
        name,
        validate: |section, step| at(section.span(), section.read::<D>(Step::KEYS)?.validate(step)),
        read: |settings| Some(Box::new(settings.try_into::<D>().ok()?)),
    }
}

fn registration(step: &Step) -> std::result::Result<&'static Registration, UnknownName> {
    let name: &str = step.driver.get_ref();
    let found = DRIVERS.iter().find(|driver| driver.name == name);
    found.ok_or_else(|| UnknownName::new("driver", name, DRIVERS.iter().map(|driver| driver.name)))
}

/// Checks every step of the recipe, whatever its conditions.
pub fn validate(port: &Port) -> Result<()> {
    for (step, section) in
        port.recipe.steps.iter().map(toml::Spanned::get_ref).zip(port.document.sections("step"))
    {
        let driver = at(step.driver.span(), registration(step).map_err(Invalid::from));
        driver
            .and_then(|driver| (driver.validate)(&section, step))
            .map_err(|error| port.document.problem(error))?;
    }
    Ok(())
}

/// The driver of a step that has been validated.
pub fn of(step: &Step) -> Result<Box<dyn Driver>> {
    let mut settings = step.settings.clone();
    settings.retain(|_, value| value.as_array().is_none_or(|list| !list.is_empty()));
    let driver = registration(step).ok().and_then(|driver| (driver.read)(settings));
    driver.ok_or_else(|| Problem::new(format!("the step `{}` is not valid", step.title())))
}

/// Whether one of the port's steps makes a Python wheel.
pub fn makes_wheel(port: &Port) -> bool {
    port.recipe.steps.iter().any(|step| **step.get_ref().driver.get_ref() == *"wheel")
}
