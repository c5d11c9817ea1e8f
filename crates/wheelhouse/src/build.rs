//! Building all that can be built of a wheelhouse.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use loongsmith_base::{Result, Sha256, parallel};
use loongsmith_build::{
    Attempt, Context, DirtyReason, Graph, PortDirs, Request, Unit, build_packages, build_side_by_side, plan,
    python::{unmet_requirements, wheels, wheels_in},
};
use loongsmith_recipe::{Name, PortPath};
use loongsmith_report::Problem;
use loongsmith_wheel::{Fault, Wheel, faults};

use crate::{
    diagnosis,
    index::{Index, native_modules},
    lock::{Build, Difference, Own, Pin},
    order::Order,
    recipes::{self, Member, port_name},
    sdist::Planner,
};

/// A backend may ask for more each time that it gets further.
const MAX_ROUNDS: usize = 6;

pub struct Wheelhouse {
    /// Its last unit gathers and checks the wheels that can be installed. It is `None` if there is no such wheel.
    pub units: Option<Graph>,
    /// What keeps it from being whole.
    pub failures: Vec<Problem>,
    /// Wheels that are there, but cannot be checked without one that is not.
    pub unchecked: Vec<String>,
    pub differences: Vec<Difference>,
    /// Why each port that this run has built was built.
    pub rebuilt: BTreeMap<Name, DirtyReason>,
}

pub fn build(context: &Context, order: &Order) -> Result<Wheelhouse> {
    let index = Index::new(context.cache(), &order.requirements, order.python);
    let provided = provided(context, order)?;
    let known = Vec::from_iter(provided.iter().map(|(pin, file, _)| (pin.clone(), file.clone())));
    let (pins, own) = order.pins(context, &index, &known)?;
    let planner = Planner { context, index: &index, preferences: &pins, upgrade: order.upgrade };
    let mut sources = Sources {
        context,
        order,
        planner,
        builds: own.builds.clone(),
        failures: BTreeMap::new(),
        rebuilt: BTreeMap::new(),
    };
    let mut built = sources.build(&Vec::from_iter(pins.iter().filter(|pin| pin.is_source()).cloned()))?;

    let mut members = Vec::new();
    let fetched =
        parallel::map(&pins, |pin| (!pin.is_source() && pin.url.is_some()).then(|| index.fetch(pin)));
    for (pin, fetched) in pins.iter().zip(fetched) {
        let (file, port) = if let Some(file) = fetched {
            (file?, None)
        } else if let Some((_, file, port)) = provided.iter().find(|(own, ..)| own == pin) {
            (file.clone(), Some(port.clone()))
        } else if let Some((dir, file)) = built.remove(&pin.sha256) {
            (file, Some((dir, port_name(pin, order.python)?)))
        } else {
            continue;
        };
        let has_code = sources.builds.get(&pin.sha256).map_or(pin.is_native_wheel(), |build| build.has_code);
        members.push(Member { pin, port, file, has_code });
    }
    let mut failures = Vec::from_iter(sources.failures.into_values());
    let unchecked = keep_installable(&mut members, order, &mut failures)?;
    let mut own =
        Own { order: Some(order.checksum()?), builds: sources.builds, differences: Vec::new(), ..own };
    for Member { pin, file, .. } in &members {
        let of_build = own.builds.get(&pin.sha256).and_then(|build| build.native_modules.as_ref());
        let (Some(theirs), ours) = (of_build.or(own.not_built.get(&pin.name)), native_modules(file)?) else {
            continue;
        };
        let missing = Vec::from_iter(theirs.iter().filter(|module| !ours.contains(module)).cloned());
        own.differences
            .extend((!missing.is_empty()).then(|| Difference { project: pin.name.clone(), missing }));
    }
    if members.is_empty() && failures.is_empty() {
        return Err(Problem::new(format!("no requirement applies to Python {} on LoongArch", order.python))
            .help("check their markers"));
    }
    let gather = || {
        let ports = vec![recipes::of_wheelhouse(context.cache(), order, &members, &own)?];
        plan(&Request { ports, ..order.request.clone() })
    };
    let units = (!members.is_empty()).then(gather).transpose()?;
    Ok(Wheelhouse { units, failures, unchecked, differences: own.differences, rebuilt: sources.rebuilt })
}

/// A wheel of one of the user's ports, its file, and that port's argument and name.
type Provided = (Pin, PathBuf, (PathBuf, Name));

fn provided(context: &Context, order: &Order) -> Result<Vec<Provided>> {
    let (units, mut all) = (order.plan([])?, Vec::<Provided>::new());
    for package in build_packages(context, &units)?.iter().filter(|package| !package.unit.build_only) {
        let (unit, files) = (package.unit, wheels_in(&package.prefix())?);
        if files.is_empty() && unit.requested {
            return Err(Problem::new(format!("{} makes no wheel", unit.port.path)).help(
                "`--port` is for a project's port; name a library under the project's `libraries` in a table",
            ));
        }
        let argument = match &unit.port.path {
            PortPath::Shipped(name) => PortPath::argument_for(name),
            PortPath::Directory(dir) => dir.clone(),
        };
        for file in files {
            let Wheel { project, version, file: name, .. } = wheels::open(&file)?;
            let pin = Pin { name: project, version, file: name, url: None, sha256: Sha256::of_file(&file)? };
            if all.iter().all(|(other, ..)| *other != pin) {
                all.push((pin, file, (argument.clone(), unit.name.clone())));
            }
        }
    }
    Ok(all)
}

/// Takes out the wheels that need one which is not there, and returns their names.
fn keep_installable(
    members: &mut Vec<Member>,
    order: &Order,
    failures: &mut Vec<Problem>,
) -> Result<Vec<String>> {
    let open = |member: &Member| {
        let name = if member.port.is_some() {
            &*member.file.file_name().unwrap_or_default().to_string_lossy()
        } else {
            &member.pin.file
        };
        let parsed =
            Wheel::dist_info(&member.file, "METADATA").and_then(|texts| Wheel::parse(name, &texts.concat()));
        parsed.map_err(|error| {
            Problem::failed(format!("`{name}` is not a wheel that pip installs: {error}"))
                .help("require another version")
        })
    };
    let (mut wheels, mut unchecked) = (members.iter().map(open).collect::<Result<Vec<_>>>()?, Vec::new());
    while let Some(fault) = faults(("", &[]), &wheels, order.python).into_iter().next() {
        let files = match &fault {
            Fault::Unmet(unmet) => unmet.need.requirements.iter().map(|(_, file)| file.clone()).collect(),
            Fault::Tags { file } | Fault::RequiresPython { file, .. } => vec![file.clone()],
        };
        if failures.is_empty() {
            failures.push(
                Problem::failed(fault.to_string())
                    .help("add that project to the requirements, or make the lock again"),
            );
        }
        for wheel in wheels.extract_if(.., |wheel| files.contains(&wheel.file)) {
            members.retain(|member| member.pin.name != wheel.project);
            unchecked.push(wheel.project.to_string());
        }
    }
    Ok(unchecked)
}

/// The source distributions, and what has become of them.
struct Sources<'a> {
    context: &'a Context,
    order: &'a Order,
    planner: Planner<'a>,
    builds: BTreeMap<Sha256, Build>,
    /// By the names of the ports.
    failures: BTreeMap<Name, Problem>,
    rebuilt: BTreeMap<Name, DirtyReason>,
}

impl Sources<'_> {
    fn fail(&mut self, pin: &Pin, problem: Problem) -> Result<()> {
        self.failures.entry(port_name(pin, self.order.python)?).or_insert(problem.during(pin));
        Ok(())
    }

    /// Plans these and the sources that they are built with, and returns all that could be planned.
    fn plan(&mut self, wanted: &[Pin]) -> Result<Vec<Pin>> {
        let (mut seen, mut planned, mut next) = (BTreeSet::new(), Vec::new(), wanted.to_vec());
        let step = self.context.cache().step("pin what the sources are built with");
        while !next.is_empty() {
            next.retain(|pin| seen.insert(pin.sha256.clone()));
            let results = parallel::map(&next, |pin| {
                let build =
                    self.builds.get(&pin.sha256).cloned().map_or_else(|| self.planner.plan(pin), Ok)?;
                build
                    .requires
                    .iter()
                    .chain([pin])
                    .try_for_each(|one| self.planner.index.fetch(one).map(drop))?;
                Ok(build)
            });
            for (pin, result) in std::mem::take(&mut next).into_iter().zip(results) {
                match result {
                    Ok(build) => {
                        next.extend(build.requires.iter().filter(|one| one.is_source()).cloned());
                        self.builds.insert(pin.sha256.clone(), build);
                        planned.push(pin);
                    }
                    Err(problem) => self.fail(&pin, problem)?,
                }
            }
        }
        step.quietly();
        self.builds.retain(|checksum, _| planned.iter().any(|pin| pin.sha256 == *checksum));
        Ok(planned)
    }

    /// The port and the wheel of each source that could be built.
    fn build(&mut self, wanted: &[Pin]) -> Result<BTreeMap<Sha256, (PathBuf, PathBuf)>> {
        let mut built = BTreeMap::new();
        for round in 1..=MAX_ROUNDS {
            let mut ports = BTreeMap::new();
            for pin in self.plan(wanted)? {
                match recipes::of_source(self.context.cache(), self.order, &self.builds, &pin, 0) {
                    Ok(dir) => drop(ports.insert(port_name(&pin, self.order.python)?, (pin, dir))),
                    Err(problem) => self.fail(&pin, problem)?,
                }
            }
            let dirs = ports.values().map(|(_, dir)| dir.clone());
            let units = self.order.plan([self.order.interpreter.clone()].into_iter().chain(dirs))?;
            let attempts =
                build_side_by_side(self.context, &units, |unit| self.failures.get(&unit.name).cloned())?;
            let (mut has_learnt, mut blocked) = (false, Vec::new());
            for (unit, attempt) in units.iter().zip(attempts) {
                self.rebuilt.extend(
                    attempt.package().and_then(|package| Some((unit.name.clone(), package.rebuilt.clone()?))),
                );
                match (attempt, ports.get(&unit.name)) {
                    (Attempt::Built(package), Some((pin, dir))) => {
                        built.extend(
                            wheels_in(&package.prefix())?
                                .pop()
                                .map(|file| (pin.sha256.clone(), (dir.clone(), file))),
                        );
                    }
                    (Attempt::Failed(_), _) if self.failures.contains_key(&unit.name) => {}
                    (Attempt::Failed(problem), Some((pin, dir))) => match self.learn(pin, unit) {
                        Ok(true) if round < MAX_ROUNDS => has_learnt = true,
                        Ok(_) => drop(self.failures.insert(
                            unit.name.clone(),
                            diagnosis::unbuilt(problem, pin, dir, &self.order.table),
                        )),
                        Err(problem) => self.fail(pin, problem)?,
                    },
                    (Attempt::Failed(problem), None) if unit.requested => return Err(problem),
                    (Attempt::Failed(problem), None) => {
                        drop(self.failures.insert(unit.name.clone(), problem))
                    }
                    (Attempt::Blocked(cause), Some((pin, _))) => blocked.push((pin, cause)),
                    (Attempt::Blocked(cause), None) if unit.requested => {
                        return self.failures.remove(&cause).map_or(Ok(built), Err);
                    }
                    (Attempt::Built(_) | Attempt::Blocked(_), None) => {}
                }
            }
            if !has_learnt {
                for (pin, cause) in blocked {
                    self.fail(pin, Problem::failed(format!("it needs {cause}, which has failed")))?;
                }
                break;
            }
        }
        Ok(built)
    }

    /// Whether the failed build has shown a fault of its plan, which is then put right.
    fn learn(&mut self, pin: &Pin, unit: &Unit) -> Result<bool> {
        let (dirs, Some(build)) = (self.context.dirs(unit), self.builds.get_mut(&pin.sha256)) else {
            return Ok(false);
        };
        let mut unmet = unmet_requirements(&dirs);
        unmet.retain(|text| !build.asks_for.contains(text));
        if !unmet.is_empty() {
            self.context.say(format!("{pin}: its backend also needs {}", unmet.join(", ")));
            build.asks_for.extend(unmet);
            return self.planner.resolve(pin, build).map(|()| true);
        }
        match is_native(&dirs) {
            Some(has_code) if has_code != build.has_code && (has_code || build.may_be_pure) => {
                build.has_code = has_code;
                self.planner.save(pin, build).map(|()| true)
            }
            _ => Ok(false),
        }
    }
}

/// Whether the wheel that the steps have finished has LoongArch code, if they have finished one.
fn is_native(dirs: &PortDirs) -> Option<bool> {
    let wheel = wheels_in(&dirs.prefix()).ok()?.pop().filter(|_| dirs.built().exists())?;
    Some(wheel.to_string_lossy().ends_with("_loongarch64.whl"))
}
