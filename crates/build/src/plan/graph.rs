//! The ports that the user named and all that they depend on.

use std::{
    ops::Deref,
    path::{Path, PathBuf},
};

use loongsmith_base::Result;
use loongsmith_recipe::{Conditional, Name, PortPath, RECIPE};
use loongsmith_report::Problem;
use loongsmith_target::{Platform, System};

use crate::{
    plan::{configure::configure, options::Settings},
    unit::Unit,
};

const MAX_DEPTH: usize = 64;

/// What the user asked for.
#[derive(Debug, Clone)]
pub struct Request {
    /// Shipped names, or directories.
    pub ports: Vec<PathBuf>,
    /// Each `--set`, as key and value.
    pub settings: Vec<(String, String)>,
    pub platform: Platform,
}

/// Units that can no longer be changed, dependencies first. Each names its edges in `depends`.
#[derive(Debug, Clone)]
pub struct Graph(Vec<Unit>);

impl Deref for Graph {
    type Target = [Unit];

    fn deref(&self) -> &[Unit] {
        &self.0
    }
}

pub fn plan(request: &Request) -> Result<Graph> {
    let planner = Planner::run(request)?;
    planner.settings.finish()?;
    Ok(Graph(planner.units))
}

impl Graph {
    /// For a system whose sysroot is not Debian's.
    pub fn refuse_debian_libraries(&self) -> Result<()> {
        let Some((port, package)) = self.debian_user() else { return Ok(()) };
        let system = self[0].platform.system;
        Err(Problem::new(format!(
            "{port} needs Debian's `{package}`, which the system {system} does not have"
        ))
        .help("build for `--system debian`, or make that library a port and name it in `depends`"))
    }

    /// A port that is built against Debian's libraries for the target, and one of their packages.
    fn debian_user(&self) -> Option<(&Name, &str)> {
        self.iter().find_map(|unit| {
            let checks =
                unit.checks.iter().filter(|check| check.when.holds_on_some_machine(&unit.conditions));
            let for_checks = checks.flat_map(|check| &check.setup_packages).map(|name| &**name);
            let mut names = unit.target_packages.iter().map(String::as_str).chain(for_checks);
            Some((&unit.name, names.find(|name| name.ends_with(":loong64"))?))
        })
    }
}

/// The system for these ports when the user names none, whatever the request's own.
pub fn default_system(request: &Request) -> Result<System> {
    let system = System::default();
    let graph =
        Planner::run(&Request { platform: Platform { system, ..request.platform }, ..request.clone() })?
            .units;
    let asked = graph.iter().rev().find_map(|unit| unit.port.recipe.default_system);
    Ok(if Graph(graph).debian_user().is_some() { System::Debian } else { asked.unwrap_or(system) })
}

struct Planner<'a> {
    platform: Platform,
    settings: Settings<'a>,
    units: Vec<Unit>,
    /// The ports whose dependencies are being visited.
    stack: Vec<(PortPath, Name)>,
}

impl<'a> Planner<'a> {
    fn run(request: &'a Request) -> Result<Self> {
        let settings = Settings::new(&request.settings);
        let mut planner = Self { platform: request.platform, settings, units: Vec::new(), stack: Vec::new() };
        for given in &request.ports {
            let at = planner.visit(PortPath::find(given, Path::new("."))?)?;
            planner.units[at].requested = true;
            let shipped = planner.units[at].after(&planner.units[at].run_depends);
            for unit in planner.units.iter_mut().filter(|unit| shipped.contains(&unit.name)) {
                unit.build_only = false;
            }
        }
        Ok(planner)
    }

    /// Returns the port's index in `units`.
    fn visit(&mut self, path: PortPath) -> Result<usize> {
        if let Some(at) = self.units.iter().position(|unit| unit.port.path == path) {
            return Ok(at);
        }
        if let Some(at) = self.stack.iter().position(|(visited, _)| *visited == path) {
            let cycle: Vec<_> =
                self.stack[at..].iter().chain([&self.stack[at]]).map(|(_, name)| &**name).collect();
            return Err(Problem::new(format!("dependency cycle: {}", cycle.join(" -> ")))
                .help(format!("take one of these out of `depends`, starting with the {RECIPE} of {path}")));
        }
        if self.stack.len() >= MAX_DEPTH {
            return Err(Problem::new(format!("dependencies nest more than {MAX_DEPTH} deep at {path}"))
                .help("flatten them"));
        }
        let port = path.load()?;
        self.stack.push((port.path.clone(), port.recipe.name.clone()));
        // The order is the port's own, so that its build is the same whichever port asks for it.
        let (mut depends, mut run_depends) = (Vec::new(), Vec::new());
        let options = self.settings.values_for(&port.recipe)?;
        let conditions = port.recipe.conditions(&options, self.platform);
        let shipped = Conditional::active(&port.recipe.depends, &conditions);
        for dependency in shipped.iter().chain(&Conditional::active(&port.recipe.build_depends, &conditions))
        {
            let given = match port.path {
                PortPath::Shipped(_) => PortPath::argument_for(dependency),
                PortPath::Directory(_) => dependency.replace('\\', "/").into(),
            };
            let found = PortPath::find(&given, port.base());
            let at =
                self.visit(found.map_err(|problem| problem.during(format!("`depends` of {}", port.path)))?)?;
            let unit = &self.units[at];
            for name in unit.after(&unit.depends) {
                if !depends.contains(&name) {
                    depends.push(name);
                }
            }
            if shipped.contains(dependency) {
                run_depends.extend(unit.after(&unit.run_depends));
            }
        }
        self.stack.pop();
        // Names that differ only in letter case or punctuation would share a `DEP_` variable.
        if let Some(twin) =
            self.units.iter().find(|unit| unit.name.variable("") == port.recipe.name.variable(""))
        {
            return Err(Problem::new(format!(
                "{} and {} are both called `{}`",
                twin.port.path, port.path, twin.name
            ))
            .help("rename one, or make all ports depend on the same one"));
        }
        let depends: Vec<_> =
            depends.iter().filter_map(|name| self.units.iter().find(|unit| unit.name == *name)).collect();
        let mut unit = configure(port, options, &depends, self.platform, None)?;
        unit.run_depends.retain(|name| run_depends.contains(name));
        self.units.push(unit);
        Ok(self.units.len() - 1)
    }
}

#[cfg(test)]
mod tests {
    use loongsmith_base::files;
    use loongsmith_target::Profile;

    use super::*;

    /// Plans the last of these ports, each given as its name and the rest of its recipe.
    fn planned(ports: &[(&str, &str)], settings: &[(&str, &str)]) -> Result<Graph> {
        let (dir, mut last) = (tempfile::tempdir().unwrap(), PathBuf::new());
        for (name, rest) in ports {
            last = dir.path().join(name);
            files::write(
                &last.join(RECIPE),
                format!("format = 1\nname = '{name}'\nversion = '1'\nlicence = 'MIT'\n{rest}"),
            )?;
        }
        plan(&Request {
            ports: vec![last],
            settings: settings.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect(),
            platform: Platform { profile: Profile::DEFAULT, system: System::Debian },
        })
    }

    #[test]
    fn dependencies_come_first_and_build_tools_are_not_shipped() {
        let ports = [
            ("z", ""),
            ("lib", "depends = ['../z']"),
            ("tool", ""),
            ("app", "depends = ['../lib']\nbuild-depends = ['../tool']"),
        ];
        let graph = planned(&ports, &[]).unwrap();
        let roles: Vec<_> = graph.iter().map(|unit| (&*unit.name, unit.requested, unit.build_only)).collect();
        assert_eq!(
            roles,
            [("z", false, false), ("lib", false, false), ("tool", false, true), ("app", true, false)]
        );
        assert_eq!((graph[3].depends.len(), &graph[3].run_depends), (3, &graph[1].after(&graph[1].depends)));
        let cycle = planned(&[("a", "depends = ['../b']"), ("b", "depends = ['../a']")], &[]);
        assert_eq!(cycle.unwrap_err().message, "dependency cycle: b -> a -> b");
    }

    #[test]
    fn a_setting_decides_conditions_and_a_misspelt_one_is_refused() {
        let recipe = "[options.fast-math]\ndefault = 'no'\nchoices = ['yes', 'no']\n\
                      [[step]]\ndriver = 'cmake'\nwhen = { fast-math = 'yes' }";
        let packages =
            |settings| planned(&[("a", recipe)], settings).map(|graph| graph[0].packages.join(" "));
        assert_eq!(packages(&[]).unwrap(), "");
        assert_eq!(packages(&[("a.FAST_MATH", "Yes"), ("fast-math", "no")]).unwrap(), "cmake ninja-build");
        assert!(
            packages(&[("fast-mat", "yes")]).unwrap_err().to_string().contains("did you mean `fast-math`?")
        );
        assert!(packages(&[("fast-math", "maybe")]).is_err());
    }

    #[test]
    fn a_drivers_own_keys_are_checked_with_their_lines() {
        for (step, line, words) in [
            ("driver = 'mkae'", 6, "did you mean `make`?"),
            ("driver = 'script'", 5, "missing key `run`"),
            ("driver = 'make'\ntargets = ['all']", 7, "unknown key `targets`"),
            ("driver = 'make'\nagrs = ['all']", 7, "did you mean `args`?"),
            ("driver = 'wheel'\nhost = true", 5, "`host` has no meaning"),
            (
                "driver = 'bazel'\ntargets = ['//a']\n[step.bazel]\n\noverides = 'a'",
                10,
                "did you mean `overrides`?",
            ),
            ("driver = 'meson'\nbuild-dir = '../a'\nwhen = { profile = 'generic' }", 7, "leaves its"),
        ] {
            let shown = planned(&[("a", &format!("[[step]]\n{step}"))], &[]).unwrap_err().to_string();
            assert!(shown.contains(&format!("port.toml:{line}:")) && shown.contains(words), "{shown}");
        }
        planned(&[("a", "[[step]]\ndriver = 'MAKE'\ntargets = []")], &[]).unwrap();
    }
}
