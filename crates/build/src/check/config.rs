//! Which checks to run, and where.

use std::{collections::BTreeSet, sync::Arc};

use loongsmith_base::Result;
use loongsmith_machine::{Machine, MachineConfig, MachineKind, Simulator, Target};
use loongsmith_recipe::Check;
use loongsmith_report::{Problem, UnknownName};
use loongsmith_target::World;

use crate::unit::Unit;

const IN_TREE_HELP: &str =
    "leave `--on` and `--simulate` out: a check with `in-tree` runs where the port is built";

#[derive(Debug, Clone)]
pub struct TestConfig {
    pub on: MachineKind,
    pub target: Target,
    /// A second kernel interface under which the checks run too.
    pub other_world: Option<World>,
    /// The names of the checks to run; all if empty.
    pub only: Vec<String>,
    pub simulator: Option<Arc<dyn Simulator>>,
}

impl TestConfig {
    /// The machine, with the simulated device if one was asked for.
    pub fn open(&self, config: &MachineConfig) -> Result<Box<dyn Machine>> {
        match &self.simulator {
            Some(simulator) => simulator.open(&self.on, config),
            None => self.on.open(config),
        }
    }

    pub(crate) fn in_each_world(&self) -> Vec<Self> {
        let worlds = [self.target.world].into_iter().chain(self.other_world);
        let of = |world| Self {
            target: Target { world, ..self.target.clone() },
            other_world: None,
            ..self.clone()
        };
        worlds.map(of).collect()
    }

    /// The machine in words.
    pub fn place(&self) -> String {
        let model = self.simulator.as_ref().map(|simulator| format!(" and a model of {simulator}"));
        format!("{}{}", self.on, model.unwrap_or_default())
    }

    /// A result on a device that was broken on purpose says nothing of the port.
    pub fn has_faults(&self) -> bool {
        self.simulator.as_ref().is_some_and(|simulator| simulator.has_faults())
    }

    /// Fails if a release may not record results from this machine.
    pub fn validate_for_release(&self) -> Result<()> {
        if self.has_faults() {
            return Err(
                Problem::new("a release records no result of a GPU with faults").help("leave `--fault` out")
            );
        }
        Ok(())
    }

    /// Why the check cannot run here, if it cannot.
    fn obstacle(&self, check: &Check) -> Option<&'static str> {
        match (check.simulate, &self.simulator) {
            (Some(true), None) => Some("it runs only with `--simulate`"),
            (Some(false), Some(_)) => Some("it runs only without `--simulate`"),
            _ if check.in_tree && (self.on != MachineKind::default() || self.simulator.is_some()) => {
                Some("it needs the compilers, so it runs only without `--on` and `--simulate`")
            }
            _ => None,
        }
    }

    fn possible_checks(&self, unit: &Unit) -> Vec<Check> {
        unit.checks_on(self.on.kind()).into_iter().filter(|check| self.obstacle(check).is_none()).collect()
    }

    /// The checks that the machine keeps out of a run of all checks; each with the reason.
    pub fn left_out(&self, unit: &Unit) -> Vec<(String, &'static str)> {
        let checks = unit.checks_on(self.on.kind()).into_iter().filter(|_| self.only.is_empty());
        checks.filter_map(|check| Some((check.name.to_string(), self.obstacle(&check)?))).collect()
    }

    /// Fails, before anything is built, if there is nothing to run.
    pub fn validate(&self, units: &[Unit]) -> Result<()> {
        let requested = || units.iter().filter(|unit| unit.requested);
        let names: BTreeSet<_> = requested()
            .flat_map(|unit| self.possible_checks(unit))
            .map(|check| check.name.to_string())
            .collect();
        if let Some(unknown) =
            self.only.iter().find(|given| !names.iter().any(|name| name.eq_ignore_ascii_case(given)))
        {
            let mut all = requested().flat_map(|unit| unit.checks_on(self.on.kind()));
            if let Some(check) = all.find(|check| check.name.eq_ignore_ascii_case(unknown)) {
                if check.in_tree {
                    return Err(
                        Problem::new(format!("the check `{unknown}` needs the compilers")).help(IN_TREE_HELP)
                    );
                }
                let (how, help) = match self.simulator {
                    None => ("with", "add `--simulate`"),
                    Some(_) => ("without", "leave `--simulate` out"),
                };
                return Err(Problem::new(format!(
                    "the check `{unknown}` runs only {how} a simulated device"
                ))
                .help(help));
            }
            let error = UnknownName::new("check", unknown, names);
            return Err(Problem::new(error.to_string()).help(error.help()));
        }
        match requested().find(|unit| self.possible_checks(unit).is_empty()) {
            Some(unit) => Err(Problem::new(format!(
                "{} has no check for the machine `{}`, so it cannot be tested",
                unit.name,
                self.place()
            ))
            .help(if unit.checks_on(self.on.kind()).is_empty() {
                "add a `[[check]]` to port.toml"
            } else if unit.checks.iter().all(|check| check.in_tree) {
                IN_TREE_HELP
            } else {
                "add or remove `--simulate`, as the `simulate` of its checks asks"
            })),
            None => Ok(()),
        }
    }

    pub(crate) fn checks(&self, unit: &Unit) -> Vec<Check> {
        let wanted = |check: &Check| {
            self.only.is_empty() || self.only.iter().any(|name| name.eq_ignore_ascii_case(&check.name))
        };
        self.possible_checks(unit).into_iter().filter(wanted).collect()
    }
}
