//! The `[doctor]` table of `port.toml`. `docs/doctor.md` is its reference.

use std::{collections::BTreeSet, num::NonZeroU32};

use loongsmith_recipe::{
    FileName, Invalid, Name, NonEmpty, Port, Recipe, Variable, at, invalid, reject_keys,
};
use loongsmith_report::{Problem, UnknownName};
use serde::Deserialize;
use toml::Spanned;

/// What `doctor --for` climbs.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Ladder {
    pub hardware: Option<Hardware>,
    /// The option that lists the GPUs which the build serves.
    pub gpus_option: Option<Name>,
    /// The user's variables that probes get, and a capture saves.
    #[serde(default)]
    pub variables: Vec<Variable>,
    #[serde(default, rename = "rung")]
    rungs: Vec<Spanned<PortRung>>,
}

/// A kind of device whose rungs loongsmith has built in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Hardware {
    Amdgpu,
}

impl Hardware {
    pub const fn rungs(self) -> [&'static str; 3] {
        match self {
            Self::Amdgpu => ["pci", "kfd", "access"],
        }
    }
}

/// A question for the loader, or a probe.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct PortRung {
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
    pub cure: Option<NonEmpty>,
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

impl Ladder {
    pub fn rungs(&self) -> impl Iterator<Item = &PortRung> {
        self.rungs.iter().map(Spanned::get_ref)
    }
}

impl Ladder {
    /// The port's `[doctor]` table, if it has one.
    pub fn of(port: &Port) -> Result<Option<Self>, Problem> {
        let Some(section) = port.document.sections("doctor").pop() else { return Ok(None) };
        let read =
            section.read::<Self>(&[]).and_then(|ladder| ladder.validate(&port.recipe).map(|()| ladder));
        at(section.span(), read).map(Some).map_err(|error| port.document.problem(error))
    }

    fn validate(&self, recipe: &Recipe) -> Result<(), Invalid> {
        let ladder = self;
        let verdict = match &ladder.gpus_option {
            Some(_) if ladder.hardware.is_none() => {
                invalid("`gpus-option` needs `hardware`", "add `hardware = \"amdgpu\"`")
            }
            Some(name) if recipe.options.get(name).is_none_or(|option| option.get_ref().local) => {
                let known = recipe.options.iter().filter(|(_, option)| !option.get_ref().local);
                Err(UnknownName::new("option", name, known.map(|(name, _)| name)).into())
            }
            None if ladder.hardware.is_none() && ladder.rungs.is_empty() => {
                invalid("`[doctor]` has no rung", "add a `[[doctor.rung]]`")
            }
            _ => Ok(()),
        };
        verdict?;
        let built_in = ladder.hardware.into_iter().flat_map(Hardware::rungs);
        let mut names: BTreeSet<_> = built_in.map(str::to_owned).collect();
        for entry in &ladder.rungs {
            let rung = entry.get_ref();
            if !names.insert(rung.name.to_lowercase()) {
                at(entry.span(), invalid(format!("two rungs are called `{}`", rung.name), "rename one"))?;
            }
            at(entry.span(), rung.check(ladder))?;
        }
        Ok(())
    }
}

impl PortRung {
    fn check(&self, ladder: &Ladder) -> Result<(), Invalid> {
        let (is_library, runs) = (self.library.is_some(), self.run.is_some());
        if is_library == (runs || self.setup.is_some()) {
            return invalid("a rung has either a library or a probe", "give `library`, or `setup` or `run`");
        }
        let misplaced = [
            ("from", self.from.is_some() && !is_library),
            ("refuse", !self.refuse.is_empty() && (!is_library || ladder.hardware.is_none())),
            ("cause", self.cause.is_some() && is_library),
            ("timeout", self.timeout.is_some() && !runs),
            ("expect", !self.expect.is_empty() && !runs),
            ("warn-only", self.warn_only && !runs),
        ];
        reject_keys(&misplaced, "this kind of rung")
    }
}
