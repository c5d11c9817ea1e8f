//! The rules of `port.toml` that span more than one key.

use std::{collections::BTreeSet, ops::Range};

use loongsmith_report::UnknownName;
use loongsmith_target::PROFILES;

use super::{
    format::{
        Driver, Input, Location, Origin, Patch, Pinned, Recipe, Requirement, Source, SourceEntry, Step,
    },
    values::{Name, Url, When},
};

const MACHINES: [&str; 4] = ["emulator", "vm", "native", "ssh"];

/// A place in the file, what is wrong there, and the cure.
pub struct Mistake {
    pub span: Range<usize>,
    pub message: String,
    pub help: String,
}

pub(super) type Objection = (String, String);

pub(super) fn object<T>(message: impl Into<String>, help: impl Into<String>) -> Result<T, Objection> {
    Err((message.into(), help.into()))
}

pub(super) fn at<T>(span: Range<usize>, result: Result<T, Objection>) -> Result<T, Mistake> {
    result.map_err(|(message, help)| Mistake { span, message, help })
}

pub(super) fn unknown(error: &UnknownName) -> Objection {
    (error.to_string(), error.help())
}

fn last_part(url: &Url) -> String {
    let name = url.split(['?', '#']).next().and_then(|path| path.rsplit('/').next());
    name.filter(|name| !matches!(*name, "" | "." | "..")).unwrap_or("download").to_owned()
}

impl SourceEntry {
    pub(crate) fn meaning(&self) -> Result<Source, Objection> {
        let is_file = self.debian.is_some() || self.pypi.is_some() || !self.url.0.is_empty();
        let (is_git, is_folder) = (!self.git.0.is_empty(), self.path.is_some());
        if [is_file, is_git, is_folder].iter().filter(|is| **is).count() != 1 {
            return object(
                "a source needs exactly one origin",
                "give `debian`, `pypi`, `url`, `git` or `path`",
            );
        }
        let strays = [
            ("file", self.file.is_some() && !is_file),
            ("sha256", self.sha256.is_some() && !is_file),
            ("unpack", self.unpack.is_some() && !is_file),
            ("strip", self.strip.is_some() && (!is_file || self.unpack == Some(false))),
            ("inner", self.inner.is_some() && (!is_file || self.unpack == Some(false))),
            ("only", !self.only.is_empty() && (!is_file || self.unpack == Some(false))),
            ("tag", self.tag.is_some() && !is_git),
            ("branch", self.branch.is_some() && !is_git),
            ("commit", self.commit.is_some() && !is_git),
            ("exclude", !self.exclude.is_empty() && !is_folder),
        ];
        if let Some((key, _)) = strays.iter().find(|(_, stray)| *stray) {
            return object(format!("`{key}` has no meaning for this kind of source"), "remove it");
        }
        if !self.only.is_empty() && self.strip.is_none() {
            return object("`only` needs `strip`", "its patterns are for the paths that `strip` leaves");
        }
        let origin = match &self.path {
            Some(path) => Origin::Folder { path: path.clone(), exclude: self.exclude.clone() },
            None if is_git => self.git_origin()?,
            None => Origin::File(self.pinned()?),
        };
        Ok(Source {
            origin,
            into: self.into.clone(),
            strip: self.strip,
            unpack: self.unpack.unwrap_or(true),
            inner: self.inner.clone(),
            only: self.only.clone(),
        })
    }

    /// One of a check's `files`.
    pub(crate) fn download(&self) -> Result<Pinned, Objection> {
        let is_plain = self.into.is_empty() && self.unpack.is_none() && self.when.0.is_empty();
        let is_plain = is_plain && self.version.is_none() && self.unbuilt.is_none();
        match self.meaning()? {
            Source { origin: Origin::File(pinned), strip: None, inner: None, .. } if is_plain => Ok(pinned),
            _ => object(
                "a check's file is a plain download",
                "give only `debian`, `pypi` or `url`, `file` and `sha256`",
            ),
        }
    }

    fn git_origin(&self) -> Result<Origin, Objection> {
        let reference = match (&self.tag, &self.branch) {
            (Some(tag), None) => format!("refs/tags/{tag}"),
            (None, Some(branch)) => format!("refs/heads/{branch}"),
            _ => return object("a git source needs either `tag` or `branch`", "give one of them"),
        };
        let Some(commit) = self.commit.clone() else {
            return object("a git source needs `commit`", "pin it to the id that `git ls-remote` prints");
        };
        Ok(Origin::Git { urls: self.git.0.clone(), reference, commit })
    }

    fn pinned(&self) -> Result<Pinned, Objection> {
        let Some(sha256) = self.sha256.clone() else {
            return object("a download needs `sha256`", "pin it to the sum that `sha256sum` prints");
        };
        let registries = self
            .debian
            .clone()
            .map(Location::Debian)
            .into_iter()
            .chain(self.pypi.clone().map(Location::Pypi));
        let locations: Vec<_> = registries.chain(self.url.0.iter().cloned().map(Location::Url)).collect();
        let file = match (&self.file, locations.first()) {
            (Some(file), _) => file.to_string(),
            (None, Some(Location::Url(url))) => last_part(url),
            _ => {
                return object(
                    "a Debian or PyPI source needs `file`",
                    "give the archive's name, such as `zlib_1.3.orig.tar.gz`",
                );
            }
        };
        Ok(Pinned { file, sha256, locations })
    }
}

impl Patch {
    /// The download, for a patch that is one.
    pub(crate) fn pinned(&self) -> Option<Pinned> {
        let locations = self.url.0.iter().cloned().map(Location::Url).collect();
        Some(Pinned { file: last_part(self.url.0.first()?), sha256: self.sha256.clone()?, locations })
    }

    /// Its file's name.
    pub fn name(&self) -> String {
        let path = self.file.as_ref().or(self.in_source.as_ref());
        let local = path.and_then(|path| path.rsplit('/').next()).map(str::to_owned);
        local.or_else(|| self.url.0.first().map(last_part)).unwrap_or_default()
    }

    fn check(&self) -> Result<(), Objection> {
        let is_download = !self.url.0.is_empty();
        if [self.file.is_some(), self.in_source.is_some(), is_download].iter().filter(|is| **is).count() != 1
        {
            return object("a patch needs exactly one origin", "give `file`, `url` or `in-source`");
        }
        match (is_download, &self.sha256, &self.unpacked_sha256) {
            (true, None, _) => {
                object("a downloaded patch needs `sha256`", "pin it to the sum that `sha256sum` prints")
            }
            (false, Some(_), _) | (false, _, Some(_)) => {
                object("only a downloaded patch takes a sum", "remove it")
            }
            _ => Ok(()),
        }
    }
}

impl Requirement {
    pub(crate) fn pinned(&self) -> Pinned {
        let project = self.file.split('-').next().and_then(|name| Name::try_from(name.to_owned()).ok());
        let locations = self.url.0.iter().cloned().map(Location::Url).chain(project.map(Location::Pypi));
        Pinned { file: self.file.to_string(), sha256: self.sha256.clone(), locations: locations.collect() }
    }
}

impl Step {
    fn check(&self) -> Result<(), Objection> {
        let strays = [
            ("build-dir", self.build_dir.is_some() && !self.driver.configures()),
            (
                "targets",
                !self.targets.is_empty()
                    && !self.driver.configures()
                    && !matches!(self.driver, Driver::Bazel | Driver::Go),
            ),
            ("bazel", self.bazel.is_some() && self.driver != Driver::Bazel),
            ("requires", !self.requires.is_empty() && self.driver != Driver::Wheel),
            ("absent", !self.absent.is_empty() && self.driver != Driver::Wheel),
            ("built", self.built.is_some() && self.driver != Driver::Wheel),
            ("host", self.host && matches!(self.driver, Driver::Bazel | Driver::Wheel)),
            ("install", self.install.is_some() && !self.driver.configures()),
        ];
        if let Some((key, _)) = strays.iter().find(|(_, stray)| *stray) {
            return object(format!("`{key}` has no meaning for this driver"), "remove it");
        }
        match (self.driver, &self.run) {
            (Driver::Bazel, None) if self.targets.is_empty() => {
                object("a `bazel` step needs `targets`", "list the labels to build")
            }
            (Driver::Wheel, None) if self.built.is_some() && self.args.len() + self.requires.len() > 0 => {
                object("a step with `built` calls no backend", "remove its `args` and `requires`")
            }
            (Driver::Script, None) => object("a `script` step needs `run`", "put the commands in `run`"),
            (Driver::Script, _) if !self.args.is_empty() => {
                object("a `script` step takes no `args`", "put them in `run`")
            }
            (Driver::Script, _) | (_, None) => Ok(()),
            (_, Some(_)) => {
                object("only a `script` step takes `run`", "use `args`, or `driver = \"script\"`")
            }
        }
    }
}

impl Recipe {
    pub(super) fn check(&self) -> Result<(), Mistake> {
        let mut variables = BTreeSet::new();
        for (name, option) in &self.options {
            let (default, choices) = (&option.get_ref().default, &option.get_ref().choices);
            let is_choice = |member: &&str| choices.iter().any(|choice| choice.0 == *member);
            let verdict = if matches!(&**name, "profile" | "machine")
                || !variables.insert(name.variable("OPT"))
            {
                object(format!("the option name `{name}` is taken"), "rename the option")
            } else if !choices.is_empty() && !option.get_ref().members(&default.0).iter().all(is_choice) {
                object(format!("the default `{}` is not among the choices", default.0), "add it to `choices`")
            } else {
                Ok(())
            };
            at(option.span(), verdict)?;
        }
        for source in &self.sources {
            at(source.span(), source.get_ref().meaning())?;
            self.check_when(&source.get_ref().when, false)?;
        }
        for entry in self.environment.iter().flat_map(|settings| &settings.variables) {
            let name = &entry.get_ref().name;
            if matches!(&**name, "PATH" | "LD_LIBRARY_PATH") {
                let help = "remove it: the prefix's `bin` and `lib` are put on these paths";
                at(entry.span(), object(format!("a port may not replace `{name}`"), help))?;
            }
            self.check_when(&entry.get_ref().when, false)?;
        }
        let mut taken = BTreeSet::new();
        for input in &self.inputs {
            at(input.span(), self.check_input(input.get_ref(), taken.insert(&input.get_ref().option)))?;
            self.check_when(&input.get_ref().when, false)?;
        }
        for patch in &self.patches {
            at(patch.span(), patch.get_ref().check())?;
            self.check_when(&patch.get_ref().when, false)?;
        }
        for step in &self.steps {
            at(step.span(), step.get_ref().check())?;
            self.check_when(&step.get_ref().when, false)?;
        }
        for output in &self.outputs {
            let (path, from) = (output.get_ref().path.text(), &output.get_ref().from);
            if from.is_some() && (path.is_empty() || path.contains(['*', '?', '[', '{'])) {
                at(
                    output.span(),
                    object("with `from`, `path` names one file or folder", "write it out without a pattern"),
                )?;
            }
            self.check_when(&output.get_ref().when, false)?;
        }
        let mut names = BTreeSet::new();
        for entry in &self.checks {
            let check = entry.get_ref();
            if !names.insert(check.name.to_lowercase()) {
                at(entry.span(), object(format!("two checks are called `{}`", check.name), "rename one"))?;
            }
            if let Some(package) = check.packages.iter().find(|package| package.contains(':')) {
                let help =
                    "leave the architecture out; libraries for the target go in the port's own `packages`";
                at(entry.span(), object(format!("a check's package `{package}` has an architecture"), help))?;
            }
            check.files.iter().try_for_each(|file| at(entry.span(), file.download()).map(drop))?;
            if !check.requires.is_empty() && !check.python {
                at(entry.span(), object("`requires` is for a check in Python", "add `python = true`"))?;
            }
            self.check_when(&check.when, true)?;
            check.exclude.iter().try_for_each(|exclusion| self.check_when(&exclusion.when, true))?;
            check.expected_crashes.iter().try_for_each(|crash| self.check_when(&crash.when, true))?;
        }
        self.check_ladder()
    }

    fn check_input(&self, input: &Input, is_first: bool) -> Result<(), Objection> {
        let mut names = input.sha256_option.iter().chain([&input.option]);
        if let Some(name) = names.find(|name| !self.options.contains_key(*name)) {
            return Err(unknown(&UnknownName::new("option", name, self.options.keys())));
        }
        if !self.options[&input.option].get_ref().local {
            object(format!("the option `{}` names a place", input.option), "give it `local = true`")
        } else if !is_first {
            object(format!("two inputs take the option `{}`", input.option), "give each its own")
        } else if input.file.is_some() && !input.folders.is_empty() {
            object("an input is a `file` or has `folders`", "remove one of the two")
        } else if input.file.is_none() && input.sha256_option.is_some() {
            object("only a `file` takes `sha256-option`", "remove it")
        } else {
            Ok(())
        }
    }

    /// A misspelt condition would quietly drop a patch or a check.
    fn check_when(&self, when: &When, on_machine: bool) -> Result<(), Mistake> {
        for (key, values) in &when.0 {
            let option = self.options.iter().find(|(name, _)| ***name == *key.get_ref());
            let choices: Vec<&str> = match (key.get_ref().as_str(), option) {
                ("profile", _) => PROFILES.iter().map(|profile| profile.name).collect(),
                ("machine", _) if on_machine => MACHINES.to_vec(),
                (name, Some((_, option))) if option.get_ref().local => {
                    let help = "a condition changes what is made, so remove the option's `local`";
                    return at(key.span(), object(format!("`when` tests the local option `{name}`"), help));
                }
                (_, Some((_, option))) => {
                    option.get_ref().choices.iter().map(|choice| choice.0.as_str()).collect()
                }
                (given, None) => {
                    let known = self
                        .options
                        .keys()
                        .map(|name| &**name)
                        .chain(["profile"])
                        .chain(on_machine.then_some("machine"));
                    return at(key.span(), Err(unknown(&UnknownName::new("option", given, known))));
                }
            };
            let is_choice = |value: &str| {
                choices.is_empty() || choices.iter().any(|choice| choice.eq_ignore_ascii_case(value))
            };
            if let Some(value) = values.0.iter().find(|value| !is_choice(&value.0)) {
                return at(key.span(), Err(unknown(&UnknownName::new("value", &value.0, choices))));
            }
        }
        Ok(())
    }
}
