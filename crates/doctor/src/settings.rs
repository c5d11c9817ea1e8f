//! The `[doctor]` table of `port.toml`. `docs/doctor.md` is its reference.

use std::{collections::BTreeSet, num::NonZeroU32};

use loongsmith_recipe::{
    Document, FileName, Invalid, Name, NonEmpty, Port, Recipe, Variable, at, invalid, reject_keys,
};
use loongsmith_report::{Problem, UnknownName};
use serde::Deserialize;
use toml::Spanned;

/// What `doctor --for` checks.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Settings {
    pub hardware: Option<Hardware>,
    /// The option that lists the GPUs which the build serves.
    pub gpus_option: Option<Name>,
    /// The user's variables that probes get, and a capture saves.
    #[serde(default)]
    pub variables: Vec<Variable>,
    #[serde(default, rename = "rung")]
    stages: Vec<Spanned<StageSpec>>,
}

/// A kind of device whose stages loongsmith has built in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hardware {
    Amdgpu,
}

impl Hardware {
    pub const fn stages(self) -> [&'static str; 3] {
        match self {
            Self::Amdgpu => ["pci", "kfd", "access"],
        }
    }
}

/// A library that the loader must take, or a probe.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct StageSpec {
    pub name: Name,
    pub library: Option<FileName>,
    /// The port that has the library in its `lib`; by default this one.
    pub from: Option<Name>,
    #[serde(default)]
    pub refuse: Vec<Refusal>,
    pub setup: Option<NonEmpty>,
    pub run: Option<NonEmpty>,
    pub timeout: Option<NonZeroU32>,
    /// Lines that `run` must print.
    #[serde(default)]
    pub expect: Vec<NonEmpty>,
    pub cause: Option<NonEmpty>,
    #[serde(rename = "cure")]
    pub help: Option<NonEmpty>,
    #[serde(default)]
    pub warn_only: bool,
}

/// Versions of a library that cannot drive some GPUs.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Refusal {
    /// The first such version, as the numbers after `.so.` in its file's name.
    pub since: Vec<u32>,
    pub doorbell_types: Vec<u8>,
    pub cause: NonEmpty,
}

impl Settings {
    pub fn stages(&self) -> impl Iterator<Item = &StageSpec> {
        self.stages.iter().map(Spanned::get_ref)
    }

    /// The port's `[doctor]` table, if it has one.
    pub fn of(port: &Port) -> Result<Option<Self>, Problem> {
        Self::read(&port.document, &port.recipe).map_err(|error| port.document.problem(error))
    }

    fn read(document: &Document, recipe: &Recipe) -> Result<Option<Self>, Invalid> {
        let Some(section) = document.sections("doctor").pop() else { return Ok(None) };
        let settings: Self = section.read(&[])?;
        at(section.span(), settings.validate(recipe))?;
        Ok(Some(settings))
    }

    fn validate(&self, recipe: &Recipe) -> Result<(), Invalid> {
        if let Some(name) = &self.gpus_option {
            if self.hardware.is_none() {
                return invalid("`gpus-option` needs `hardware`", "add `hardware = \"amdgpu\"`");
            }
            // A release does not record local options.
            let known = recipe.options.iter().filter(|(_, option)| !option.get_ref().local);
            let known: Vec<_> = known.map(|(name, _)| name).collect();
            if !known.contains(&name) {
                return Err(UnknownName::new("option", name, known).into());
            }
        }
        if self.hardware.is_none() && self.stages.is_empty() {
            return invalid("`[doctor]` has no stage", "add a `[[doctor.rung]]`");
        }
        let built_in = self.hardware.into_iter().flat_map(Hardware::stages);
        let mut names: BTreeSet<_> = built_in.map(str::to_owned).collect();
        for entry in &self.stages {
            let stage = entry.get_ref();
            if !names.insert(stage.name.to_lowercase()) {
                return at(
                    entry.span(),
                    invalid(format!("two stages are called `{}`", stage.name), "rename one"),
                );
            }
            at(entry.span(), stage.validate(self.hardware))?;
        }
        Ok(())
    }
}

impl StageSpec {
    fn validate(&self, hardware: Option<Hardware>) -> Result<(), Invalid> {
        let (is_library, runs) = (self.library.is_some(), self.run.is_some());
        if is_library == (runs || self.setup.is_some()) {
            return invalid("a stage has either a library or a probe", "give `library`, or `setup` or `run`");
        }
        let misplaced = [
            ("from", self.from.is_some() && !is_library),
            ("refuse", !self.refuse.is_empty() && (!is_library || hardware.is_none())),
            ("cause", self.cause.is_some() && is_library),
            ("timeout", self.timeout.is_some() && !runs),
            ("expect", !self.expect.is_empty() && !runs),
            ("warn-only", self.warn_only && !runs),
        ];
        reject_keys(&misplaced, "this kind of stage")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `body` begins on line 5.
    fn read(body: &str) -> Result<Option<Settings>, Problem> {
        let text = format!("format = 1\nname = 'a'\nversion = '1'\nlicence = 'MIT'\n{body}\n");
        let document = Document::new(&text, "port.toml");
        Settings::read(&document, &loongsmith_recipe::parse(&document)?)
            .map_err(|error| document.problem(error))
    }

    #[test]
    fn the_keys_of_format_1_are_read() {
        assert!(read("").unwrap().is_none());
        let settings =
            read("[[doctor.rung]]\nname = 'a'\nrun = 'true'\ncure = 'plug it in'").unwrap().unwrap();
        let stages: Vec<_> = settings.stages().map(|stage| (&*stage.name, stage.help.as_deref())).collect();
        assert_eq!(stages, [("a", Some("plug it in"))]);
    }

    #[test]
    fn a_mistake_is_reported_on_its_line() {
        let stage = "[[doctor.rung]]\nname = 'pci'\n";
        let (gpu, local) = ("[doctor]\nhardware = 'amdgpu'\n", "[options.x]\ndefault = ''\nlocal = true\n");
        let refuse = "refuse = [{ since = [1], doorbell-types = [0], cause = 'c' }]";
        for (body, line, message) in [
            ("[doctor]".to_owned(), 5, "`[doctor]` has no stage"),
            ("[doctor]\nhardware = 'amdgpo'".to_owned(), 6, "did you mean `amdgpu`?"),
            ("[doctor]\ngpus-option = 'x'".to_owned(), 5, "needs `hardware`"),
            (format!("{gpu}gpus-option = 'x'"), 5, "option `x`"),
            (format!("{local}{gpu}gpus-option = 'x'"), 8, "option `x`"),
            (stage.to_owned(), 5, "either a library or a probe"),
            (format!("{stage}library = 'x.so'\nrun = 'true'"), 5, "either a library or a probe"),
            (format!("{stage}run = 'true'\nexpcet = ['x']"), 8, "did you mean `expect`?"),
            (format!("{stage}run = 'true'\ntimeout = 0"), 8, "nonzero"),
            (format!("{stage}setup = 'true'\nexpect = ['x']"), 5, "`expect` has no meaning"),
            (format!("{stage}library = 'x.so'\n{refuse}"), 5, "`refuse` has no meaning"),
            (format!("{stage}run = 'true'\n{stage}run = 'true'"), 8, "two stages are called `pci`"),
            (format!("{gpu}{stage}run = 'true'"), 7, "two stages are called `pci`"),
        ] {
            let error = read(&body).unwrap_err().to_string();
            assert!(
                error.starts_with(&format!("port.toml:{line}:")) && error.contains(message),
                "{body}\n{error}"
            );
        }
    }

    #[test]
    fn the_shipped_ports_tables_are_valid() {
        let mut stages = 0;
        for port in Port::shipped().unwrap() {
            let settings = Settings::of(&port).unwrap();
            assert_eq!(settings.is_some(), port.recipe.doctor.is_some(), "{}", port.recipe.name);
            stages += settings.map_or(0, |settings| settings.stages().count());
        }
        assert_ne!(stages, 0);
    }
}
