//! Plans: what would be built, worked out without any side effect.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, Sha256};
use loongsmith_report::{Problem, UnknownName};
use loongsmith_target::{Profile, RELEASE_FLAGS, World};
use serde::Serialize;

use crate::{
    exports::Export,
    inputs::Inputs,
    port::{
        AuditSettings, Check, Input, Name, Origin, Output, Patch, Place, Port, RECIPE, Recipe, Source, Step,
    },
    tree::{Content, Tree},
};

const DEPTH_LIMIT: usize = 64;

/// What the user asked for.
#[derive(Debug, Clone)]
pub struct Request {
    /// Shipped names, or folders.
    pub ports: Vec<PathBuf>,
    /// Each `--set`, as key and value.
    pub settings: Vec<(String, String)>,
    pub profile: &'static Profile,
    pub world: World,
}

/// One port for one profile, with its options settled and its conditions decided.
#[derive(Debug, Clone, Serialize)]
pub struct Plan {
    #[serde(skip)]
    pub(crate) port: Port,
    #[serde(skip)]
    pub(crate) files: Tree,
    /// The files of each local source, by its place in `sources`.
    #[serde(skip)]
    pub(crate) folders: BTreeMap<usize, Tree>,
    #[serde(skip)]
    pub profile: &'static Profile,
    #[serde(rename = "port")]
    pub name: Name,
    pub version: String,
    /// Why it has never been built through.
    #[serde(skip)]
    pub(crate) unbuilt: Option<String>,
    #[serde(skip)]
    pub(crate) exports: Vec<Export>,
    pub world: World,
    pub flags: Vec<&'static str>,
    /// Whether the user named it, or it is only a dependency.
    pub requested: bool,
    pub options: BTreeMap<Name, String>,
    /// The options that say where things are. They are no part of the hash, and may hold passwords.
    #[serde(skip)]
    pub(crate) local: BTreeMap<Name, String>,
    #[serde(skip)]
    pub(crate) inputs: Vec<Input>,
    /// What is wrong with the inputs that the user must supply.
    pub(crate) missing: Vec<String>,
    /// Direct or not, in the order of building.
    pub depends: Vec<Name>,
    /// Those of `depends` that its outputs need when they run.
    pub(crate) run_depends: Vec<Name>,
    /// Whether it is there only to build others, and so stays out of a release.
    pub(crate) build_only: bool,
    /// What its dependencies add to each of its links.
    pub(crate) link_flags: Vec<String>,
    /// Its dependencies' libraries that go with any output that needs them.
    #[serde(skip)]
    pub(crate) runtime_libraries: Vec<(Name, crate::port::Inner)>,
    /// As it and its dependencies declare.
    #[serde(skip)]
    pub(crate) supplied_elsewhere: Vec<crate::port::SuppliedElsewhere>,
    pub packages: Vec<String>,
    pub(crate) sources: Vec<Source>,
    pub(crate) patches: Vec<Patch>,
    pub(crate) steps: Vec<Step>,
    pub(crate) outputs: Vec<Output>,
    pub(crate) audit: AuditSettings,
}

/// Plans for the ports and all that they depend on, dependencies first.
pub fn plan(request: &Request) -> Result<Vec<Plan>> {
    let mut planner = Planner { request, plans: Vec::new(), path: Vec::new(), used: BTreeSet::new() };
    for given in &request.ports {
        let at = planner.visit(Place::find(given, Path::new("."))?)?;
        planner.plans[at].requested = true;
        let needed = [&planner.plans[at].run_depends[..], &[planner.plans[at].name.clone()]].concat();
        planner.plans.iter_mut().for_each(|plan| plan.build_only &= !needed.contains(&plan.name));
    }
    if let Some((_, (key, _))) =
        request.settings.iter().enumerate().find(|(at, _)| !planner.used.contains(at))
    {
        let names = |plan: &Plan| {
            let prefix = if key.contains('.') { format!("{}.", plan.name) } else { String::new() };
            plan.options
                .keys()
                .chain(plan.local.keys())
                .map(|option| format!("{prefix}{option}"))
                .collect::<Vec<_>>()
        };
        let error =
            UnknownName::new("option", key, planner.plans.iter().flat_map(names).collect::<BTreeSet<_>>());
        return Err(Problem::new(format!("{error} in `--set`")).help(error.help()));
    }
    Ok(planner.plans)
}

struct Planner<'a> {
    request: &'a Request,
    plans: Vec<Plan>,
    /// The ports whose dependencies are being visited.
    path: Vec<(Place, Name)>,
    /// The settings that some port took.
    used: BTreeSet<usize>,
}

impl Planner<'_> {
    fn visit(&mut self, place: Place) -> Result<usize> {
        if let Some(at) = self.plans.iter().position(|plan| plan.port.place == place) {
            return Ok(at);
        }
        if let Some(at) = self.path.iter().position(|(visited, _)| *visited == place) {
            let cycle: Vec<_> =
                self.path[at..].iter().chain([&self.path[at]]).map(|(_, name)| &**name).collect();
            return Err(Problem::new(format!("dependency cycle: {}", cycle.join(" -> ")))
                .help(format!("take one of these out of `depends`, starting with the {RECIPE} of {place}")));
        }
        if self.path.len() >= DEPTH_LIMIT {
            return Err(Problem::new(format!("dependencies nest more than {DEPTH_LIMIT} deep at {place}"))
                .help("flatten them"));
        }
        let port = place.load()?;
        self.path.push((port.place.clone(), port.recipe.name.clone()));
        // The order is the port's own, so that its build is the same whichever port asks for it.
        let (mut depends, mut run_depends) = (Vec::new(), BTreeSet::new());
        for dependency in port.recipe.depends.iter().chain(&port.recipe.build_depends) {
            let found = Place::find(Path::new(&dependency.replace('\\', "/")), port.base());
            let at =
                self.visit(found.map_err(|problem| problem.during(format!("`depends` of {}", port.place)))?)?;
            let position = |name: &Name| self.plans.iter().position(|plan| plan.name == *name);
            for at in self.plans[at].depends.iter().filter_map(position).chain([at]) {
                if !depends.contains(&at) {
                    depends.push(at);
                }
            }
            if port.recipe.depends.contains(dependency) {
                run_depends.extend(self.plans[at].run_depends.iter().chain([&self.plans[at].name]).cloned());
            }
        }
        self.path.pop();
        if let Some(twin) =
            self.plans.iter().find(|plan| plan.name.variable("") == port.recipe.name.variable(""))
        {
            return Err(Problem::new(format!(
                "{} and {} are both called `{}`",
                twin.port.place, port.place, twin.name
            ))
            .help("rename one, or make all ports depend on the same one"));
        }
        let options = self.options(&port)?;
        let mut plan =
            Plan::new(port, options, depends.into_iter().map(|at| &self.plans[at]).collect(), self.request)?;
        plan.run_depends.retain(|name| run_depends.contains(name));
        self.plans.push(plan);
        Ok(self.plans.len() - 1)
    }

    fn options(&mut self, port: &Port) -> Result<BTreeMap<Name, String>> {
        let mut values = BTreeMap::new();
        for (name, option) in &port.recipe.options {
            let option = option.get_ref();
            let from_variable = option.env.as_deref().and_then(|variable| std::env::var(variable).ok());
            let mut value = from_variable.unwrap_or_else(|| option.default.0.clone());
            // The port's own name outranks a setting for all ports.
            for spelling in [name.to_string(), format!("{}.{name}", port.recipe.name)] {
                let is_this =
                    |key: &str| key.replace('_', "-").eq_ignore_ascii_case(&spelling.replace('_', "-"));
                for (at, (_, given)) in
                    self.request.settings.iter().enumerate().filter(|(_, (key, _))| is_this(key))
                {
                    self.used.insert(at);
                    value.clone_from(given);
                }
            }
            let choices = || option.choices.iter().map(|choice| choice.0.as_str());
            let mut members = Vec::new();
            for given in option.members(&value) {
                let member = match choices().find(|choice| choice.eq_ignore_ascii_case(given)) {
                    Some(choice) => choice,
                    None if option.choices.is_empty() => given,
                    None => {
                        let error = UnknownName::new("value", given, choices());
                        let message = format!("{error} for the option `{name}` of {}", port.recipe.name);
                        return Err(Problem::new(message).help(error.help()));
                    }
                };
                if !members.contains(&member) {
                    members.push(member);
                }
            }
            values.insert(name.clone(), members.join(" "));
        }
        Ok(values)
    }
}

impl Plan {
    pub(crate) fn new(
        port: Port,
        options: BTreeMap<Name, String>,
        depends: Vec<&Self>,
        request: &Request,
    ) -> Result<Self> {
        let mut plan = Self::without_folders(port, options, depends, request)?;
        if let Some(file) = plan
            .patches
            .iter()
            .filter_map(|patch| patch.file.as_ref())
            .find(|file| plan.sum_of(file).is_none())
        {
            let present: Vec<_> = plan.files.0.keys().filter_map(|path| path.to_str()).collect();
            let help =
                loongsmith_report::closest(file, present).map(|near| format!("did you mean `{near}`?"));
            return Err(Problem::new(format!("the patch `{file}` is not a file in {}", plan.port.place))
                .help(help.unwrap_or_else(|| format!("mend `file` in {RECIPE}"))));
        }
        plan.files = plan.port.named_files(&plan.files)?;
        for (at, source) in plan.sources.iter().enumerate() {
            if let Origin::Folder { path, exclude } = &source.origin {
                plan.folders.insert(at, plan.port.folder(path, exclude)?);
            }
        }
        plan.read_inputs()?;
        plan.missing.extend(plan.unusable_overrides()?);
        Ok(plan)
    }

    /// The same plan for the port as it now is at `place`. It serves only to prepare the sources.
    pub(crate) fn read_again(&self, place: Place) -> Result<Self> {
        let options = self.options.clone().into_iter().chain(self.local.clone()).collect();
        let request =
            Request { ports: Vec::new(), settings: Vec::new(), profile: self.profile, world: self.world };
        Self::new(place.load()?, options, Vec::new(), &request)
    }

    /// A plan whose local sources have not been looked at.
    pub(crate) fn without_folders(
        port: Port,
        mut options: BTreeMap<Name, String>,
        depends: Vec<&Self>,
        request: &Request,
    ) -> Result<Self> {
        let (recipe, profile) = (&port.recipe, request.profile);
        let local =
            recipe.options.iter().filter(|(_, option)| option.get_ref().local).map(|(name, option)| {
                (name.clone(), options.remove(name).unwrap_or_else(|| option.get_ref().default.0.clone()))
            });
        let local = local.collect();
        let settings = conditions(recipe, &options, profile);
        macro_rules! active {
            ($entries:expr) => {
                $entries
                    .iter()
                    .map(|entry| entry.get_ref())
                    .filter(|entry| entry.when.holds(&settings))
                    .cloned()
            };
        }
        let steps: Vec<Step> = active!(recipe.steps).collect();
        let inputs: Vec<Input> = active!(recipe.inputs).collect();
        let sources = active!(recipe.sources).filter_map(|source| source.meaning().ok());
        let version = active!(recipe.sources).find_map(|source| source.version);
        let unbuilt =
            active!(recipe.sources).find_map(|source| source.unbuilt).or_else(|| recipe.unbuilt.clone());
        let exports = recipe.environment.iter().flat_map(|environment| active!(environment.variables));
        let own = recipe
            .packages
            .iter()
            .map(|name| &**name)
            .chain(steps.iter().flat_map(|step| step.packages().iter().copied()));
        // A dependency's libraries are needed to link with it and to run it; its build tools are not.
        let linked = depends
            .iter()
            .flat_map(|plan| &plan.port.recipe.packages)
            .map(|name| &**name)
            .filter(|name| name.ends_with(":loong64"));
        Ok(Self {
            files: port.files()?,
            folders: BTreeMap::new(),
            profile,
            name: recipe.name.clone(),
            version: version.as_ref().unwrap_or(&recipe.version).to_string(),
            unbuilt: unbuilt.map(|why| why.to_string()),
            exports: exports
                .map(|entry| Export { name: entry.name.to_string(), value: entry.value.0, keep: entry.keep })
                .collect(),
            world: request.world,
            flags: profile.flags.iter().copied().chain(RELEASE_FLAGS).collect(),
            requested: false,
            depends: depends.iter().map(|plan| plan.name.clone()).collect(),
            run_depends: depends.iter().map(|plan| plan.name.clone()).collect(),
            build_only: true,
            link_flags: depends.iter().flat_map(|plan| plan.dependents_link_flags()).collect(),
            runtime_libraries: depends
                .iter()
                .flat_map(|plan| {
                    plan.port.recipe.runtime_libraries.iter().map(|path| (plan.name.clone(), path.clone()))
                })
                .collect(),
            supplied_elsewhere: depends
                .iter()
                .flat_map(|plan| plan.supplied_elsewhere.clone())
                .chain(recipe.supplied_elsewhere.clone())
                .collect(),
            packages: own.chain(linked).map(str::to_owned).collect::<BTreeSet<_>>().into_iter().collect(),
            sources: sources.chain(inputs.iter().flat_map(Input::sources)).collect(),
            inputs,
            local,
            missing: Vec::new(),
            patches: active!(recipe.patches).collect(),
            outputs: active!(recipe.outputs).collect(),
            audit: recipe.audit.clone(),
            steps,
            options,
            port: port.clone(),
        })
    }

    /// What it adds to each link of the ports that depend on it.
    pub(crate) fn dependents_link_flags(&self) -> impl Iterator<Item = String> {
        let prefix = crate::environment::inside(&self.name, "prefix");
        self.port.recipe.dependents_link_flags.iter().map(move |flag| flag.replace("${PREFIX}", &prefix))
    }

    /// The user's folders that it reads: the port's, and each local source's and input's.
    pub(crate) fn own_folders(&self) -> Vec<PathBuf> {
        let given = self.inputs.iter().map(|input| PathBuf::from(&self.local[&input.option]));
        let given = given.filter(|path| path.is_dir());
        let Place::Folder(dir) = &self.port.place else { return given.collect() };
        let sources = self.sources.iter().filter_map(|source| match &source.origin {
            Origin::Folder { path, .. } => Some(dir.join(path.replace('\\', "/"))),
            _ => None,
        });
        [dir.clone()].into_iter().chain(sources).chain(given).collect()
    }

    fn sum_of(&self, file: impl AsRef<Path>) -> Option<&Sha256> {
        match self.files.0.get(file.as_ref())? {
            Content::File { sha256, .. } => Some(sha256),
            _ => None,
        }
    }

    /// The checks for a kind of machine, each with the exclusions that hold there.
    pub(crate) fn checks(&self, machine: &str) -> Vec<Check> {
        let mut settings = conditions(&self.port.recipe, &self.options, self.profile);
        settings.insert("machine".to_owned(), vec![machine.to_owned()]);
        let checks = self.port.recipe.checks.iter().map(|check| check.get_ref().clone());
        let mut checks: Vec<_> = checks.filter(|check| check.when.holds(&settings)).collect();
        for check in &mut checks {
            check.exclude.retain(|exclusion| exclusion.when.holds(&settings));
            check.expected_crashes.retain(|crash| crash.when.holds(&settings));
        }
        checks
    }

    /// The port's files that steps can read. Editing any other does not force a build.
    pub(crate) fn build_files(&self) -> Tree {
        let is_patch = |path: &Path| {
            self.port
                .recipe
                .patches
                .iter()
                .any(|patch| patch.get_ref().file.as_deref().map(Path::new) == Some(path))
        };
        self.files.filtered(|path| {
            let is_probe = self.ladder().is_some() && path.starts_with("doctor");
            let is_recipe = path.as_os_str().eq_ignore_ascii_case(RECIPE);
            !(path.starts_with("checks") || is_probe || is_recipe || is_patch(path))
        })
    }

    /// All that the patched tree depends on. Where a file is fetched from is no part of it.
    pub(crate) fn source_inputs(&self) -> Inputs {
        let mut inputs = Inputs::default();
        for (at, source) in self.sources.iter().enumerate() {
            let contents = || self.folders.get(&at).map(Tree::digest).iter().map(Sha256::as_str).collect();
            let (name, pin) = match &source.origin {
                Origin::File(pinned) => (pinned.file.clone(), pinned.sha256.to_string()),
                Origin::Git { reference, commit, .. } => (reference.clone(), commit.to_string()),
                Origin::Folder { path, .. } => (path.to_string(), contents()),
                Origin::Given { option, part, .. } => {
                    (part.clone().unwrap_or_else(|| option.to_string()), contents())
                }
            };
            inputs.add(format!("source `{name}`"), &(pin, &source.into, source.strip, source.unpack));
            if source.inner.is_some() || !source.only.is_empty() {
                inputs.add(format!("the part of `{name}`"), &(&source.inner, &source.only));
            }
        }
        for patch in &self.patches {
            let sum = patch.file.as_ref().and_then(|file| self.sum_of(file)).or(patch.sha256.as_ref());
            let how = (
                &patch.in_source,
                &patch.unpacked_sha256,
                &patch.dir,
                patch.strip,
                patch.allow_whitespace.is_some(),
            );
            inputs.add(format!("patch {}", patch.name()), &(sum, how));
        }
        inputs
    }
}

fn conditions(
    recipe: &Recipe,
    options: &BTreeMap<Name, String>,
    profile: &Profile,
) -> BTreeMap<String, Vec<String>> {
    let members = |(name, value): (&Name, &String)| {
        let members = recipe.options.get(name)?.get_ref().members(value);
        Some((name.to_string(), members.into_iter().map(str::to_owned).collect()))
    };
    options
        .iter()
        .filter_map(members)
        .chain([("profile".to_owned(), vec![profile.name.to_owned()])])
        .collect()
}
