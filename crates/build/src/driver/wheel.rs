//! A Python wheel, by PEP 517. `python/build.py` does the work.

use std::path::Path;

use loongsmith_base::{Result, files, shell, tree};
use loongsmith_recipe::{Invalid, Layer, Name, RelativePath, Requirement, Step, invalid, reject_keys};
use loongsmith_report::{Problem, listed};
use loongsmith_target::Platform;
use loongsmith_toolchain::Sandbox;
use serde::Deserialize;

use crate::{
    context::Context,
    driver::{
        cargo::{self, Cargo, Lock},
        cmake,
        configured::write_file,
        interface::{Driver, StepContext},
    },
    licences::Collector,
    log,
    python::{
        environment, interpreter,
        wheels::{self, AbsentExtension},
    },
    record::BuildRecord,
    source::download::Download,
    unit::Unit,
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Wheel {
    requires: Vec<Requirement>,
    /// A wheel that an earlier step made, to be finished instead of calling a backend.
    built: Option<RelativePath>,
    absent: Vec<AbsentExtension>,
    /// Whether the backend is asked what else it needs.
    dynamic_requires: bool,
    /// The directory of the tree with the Rust package that the backend builds.
    cargo: Option<RelativePath>,
    /// Dependencies whose code is in the wheel, although no link shows it.
    carries: Vec<Name>,
}

impl Wheel {
    /// Offers `repair.py` the licence texts of each dependency that may be a library.
    fn stage_licences(&self, step: &StepContext, interpreter: &Name, sandbox: &mut Sandbox) -> Result<()> {
        if let Some(name) = self.carries.iter().find(|name| !step.unit.depends.contains(name)) {
            return Err(Problem::new(format!(
                "the step `carries` {name}, which is no dependency of the port"
            ))
            .help("add it to `build-depends`, or correct the name"));
        }
        let stage = environment::stage_in(&step.dirs().temporary()).join("licences");
        fs_err::create_dir_all(&stage)?;
        for name in step.unit.depends.iter().filter(|name| *name != interpreter) {
            let dirs = step.context.workspace.port(name);
            if dirs.prefix().join("lib").is_dir() && dirs.own_licences(name).is_dir() {
                tree::copy(&dirs.own_licences(name), &stage.join(name))?;
            }
        }
        sandbox.set("LOONGSMITH_CARRIES", Vec::from_iter(self.carries.iter().map(|name| &**name)).join(" "));
        Ok(())
    }
}

impl Driver for Wheel {
    fn validate(&self, step: &Step) -> std::result::Result<(), Invalid> {
        if self.built.is_some() && !(step.args.is_empty() && self.requires.is_empty()) {
            return invalid("a step with `built` calls no backend", "remove its `args` and `requires`");
        }
        reject_keys(&[("host", step.host)], "this driver")
    }

    fn packages(&self) -> Vec<&'static str> {
        let rust = self.cargo.iter().flat_map(|_| Cargo {}.packages());
        ["cmake", "ninja-build", "patchelf", &interpreter::DEFAULT.host_package]
            .into_iter()
            .chain(rust)
            .collect()
    }

    fn layer(&self, platform: Platform) -> Option<Layer> {
        self.cargo.as_ref().and_then(|_| Cargo {}.layer(platform))
    }

    fn needs_binfmt(&self) -> Option<&'static str> {
        self.built.is_none().then_some("a wheel's backend runs on the target's Python")
    }

    fn fetch(&self, step: &StepContext) -> Result<Vec<Download>> {
        let mut downloads = environment::fetch_requirements(step.context.cache(), &self.requires)?;
        if let Some(package) = &self.cargo {
            downloads.extend(cargo::fetch(step, package.as_ref(), Lock::AsFarAsItGoes)?);
        }
        Ok(downloads)
    }

    fn command(&self, step: &StepContext, sandbox: &mut Sandbox, args: Vec<String>) -> Result<Vec<String>> {
        let (workspace, unit, dirs) = (&step.context.workspace, step.unit, step.dirs());
        let python =
            environment::find_interpreter(workspace, &unit.depends).ok_or_else(interpreter::missing)?;
        let series = interpreter::in_prefix(&workspace.port(python).prefix())?;
        let requires = Vec::from_iter(step.downloads.iter().filter(|it| !cargo::is_crates(it)).cloned());
        let own = environment::wheels_of(workspace, &unit.depends)?;
        let staged = environment::stage(step.context.cache(), &dirs.temporary(), &own, &requires)?;
        self.stage_licences(step, python, sandbox)?;
        if let Some(pattern) = &self.built {
            return Ok([environment::script("repair.py", python), vec![pattern.to_string()]].concat());
        }
        wheels::check_environment(
            &staged,
            &wheels::build_requirements(&dirs.tree().join(&step.step.dir))?,
            &unit.supplied_elsewhere,
            series,
            "pin a fitting wheel in the step's `requires`, or add a port that has one to `depends`",
        )?;
        // Left unset, they are the interpreter's own, with `-g`, or the backend's, often with `-O3`.
        sandbox.set_default("CFLAGS", "-O2 -g0 -DNDEBUG");
        sandbox.set_default("CXXFLAGS", "-O2 -g0 -DNDEBUG");
        // CMake is the build machine's, and would otherwise take that for the target.
        let file = format!("{}/toolchain.cmake", environment::STAGE);
        let mut toolchain = cmake::step_toolchain_file(sandbox, step)?;
        // The target's programs run here. In a cross build, FindPython would not ask the interpreter that it is given.
        toolchain.push("set(CMAKE_CROSSCOMPILING FALSE)".to_owned());
        sandbox.set("CMAKE_TOOLCHAIN_FILE", &file);
        cmake::accept_old_projects(sandbox);
        sandbox.set("CMAKE_BUILD_PARALLEL_LEVEL", step.jobs().to_string());
        sandbox.set("PYTHONHASHSEED", "0");
        if self.dynamic_requires {
            sandbox.set("LOONGSMITH_DYNAMIC_REQUIRES", wheels::FROM_THE_TOOLCHAIN.join(" "));
        }
        if let Some(package) = &self.cargo {
            cargo::stage(step, sandbox, package.as_ref())?;
            sandbox.set_default("PYO3_CROSS_PYTHON_VERSION", &series.to_string());
        }
        let build = format!("exec {} \"$@\"", shell::join(environment::script("build.py", python)));
        Ok(step.shell(&[write_file(&file, &toolchain), build], args))
    }

    /// Many backends go on when an extension fails to compile.
    fn check_result(&self, step: &StepContext, log: &Path) -> Result<()> {
        if self.built.is_some() {
            return Ok(());
        }
        let list = environment::stage_in(&step.dirs().temporary()).join("lost-extensions.json");
        let mut lost: Vec<String> = files::read_json(&list)
            .ok_or_else(|| Problem::new("the wheel driver left no list of lost extensions"))?;
        lost.retain(|name| !self.absent.iter().any(|absent| *absent.extension == **name));
        let Some(first) = lost.first() else { return Ok(()) };
        let names = listed(lost.iter().map(|name| format!("`{name}`")), 20);
        Err(Problem::failed(format!("the wheel lacks {names}: the build failed to make it, and went on"))
            .note(log::first_error(log))
            .note(format!("full log: {}", log.display()))
            .help(format!(
                "add what it lacks to `packages`, or patch it; to ship without it, give the step \
                 `absent = [{{ extension = {}, reason = \"...\" }}]`",
                toml::Value::from(&**first)
            )))
    }

    fn record(&self, _: &StepContext, record: &mut BuildRecord) -> Result<()> {
        record.absent_extensions.extend_from_slice(&self.absent);
        Ok(())
    }

    fn collect_licences(
        &self,
        context: &Context,
        unit: &Unit,
        downloads: &[Download],
        collector: &mut Collector,
    ) -> Result<()> {
        self.cargo.iter().try_for_each(|_| Cargo {}.collect_licences(context, unit, downloads, collector))
    }
}
