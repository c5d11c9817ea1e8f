//! A Python wheel, by PEP 517. `python/build.py` does the work.

use std::path::Path;

use loongsmith_base::{Result, files, shell};
use loongsmith_recipe::{Invalid, RelativePath, Requirement, Step, invalid, reject_keys};
use loongsmith_report::{Problem, listed};
use loongsmith_toolchain::Sandbox;
use serde::Deserialize;

use crate::{
    driver::{
        cmake,
        configured::write_file,
        interface::{Driver, StepContext},
    },
    log,
    python::{
        environment, interpreter,
        wheels::{self, AbsentExtension},
    },
    record::BuildRecord,
    source::download::Download,
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wheel {
    requires: Vec<Requirement>,
    /// A wheel that an earlier step made, to be finished instead of calling a backend.
    built: Option<RelativePath>,
    absent: Vec<AbsentExtension>,
}

impl Driver for Wheel {
    fn validate(&self, step: &Step) -> std::result::Result<(), Invalid> {
        if self.built.is_some() && !(step.args.is_empty() && self.requires.is_empty()) {
            return invalid("a step with `built` calls no backend", "remove its `args` and `requires`");
        }
        reject_keys(&[("host", step.host)], "this driver")
    }

    fn packages(&self) -> Vec<&'static str> {
        vec!["cmake", "ninja-build", "patchelf", &interpreter::DEFAULT.host_package]
    }

    fn needs_binfmt(&self) -> Option<&'static str> {
        self.built.is_none().then_some("a wheel's backend runs on the target's Python")
    }

    fn fetch(&self, step: &StepContext) -> Result<Vec<Download>> {
        environment::fetch_requirements(step.context.cache(), &self.requires)
    }

    fn command(&self, step: &StepContext, sandbox: &mut Sandbox, args: Vec<String>) -> Result<Vec<String>> {
        let (workspace, unit, dirs) = (&step.context.workspace, step.unit, step.dirs());
        let python =
            environment::find_interpreter(workspace, &unit.depends).ok_or_else(interpreter::missing)?;
        let staged = environment::stage(step.context, &dirs.temporary(), &unit.depends, step.downloads)?;
        if let Some(pattern) = &self.built {
            return Ok([environment::script("repair.py", python), vec![pattern.to_string()]].concat());
        }
        wheels::check_environment(
            &staged,
            &wheels::build_requirements(&dirs.tree().join(&step.step.dir))?,
            &unit.supplied_elsewhere,
            interpreter::in_prefix(&workspace.port(python).prefix())?,
            "pin a fitting wheel in the step's `requires`, or add a port that has one to `depends`",
        )?;
        // Left unset, they are the interpreter's own, with `-g`, or the backend's, often with `-O3`.
        sandbox.set_default("CFLAGS", "-O2 -g0 -DNDEBUG");
        sandbox.set_default("CXXFLAGS", "-O2 -g0 -DNDEBUG");
        // CMake is the build machine's, and would otherwise take that for the target.
        let file = format!("{}/toolchain.cmake", environment::STAGE);
        let mut toolchain = cmake::toolchain_file(sandbox, step, false)?;
        // The target's programs run here. In a cross build, FindPython would not ask the interpreter that it is given.
        toolchain.push("set(CMAKE_CROSSCOMPILING FALSE)".to_owned());
        sandbox.set("CMAKE_TOOLCHAIN_FILE", &file);
        cmake::accept_old_projects(sandbox);
        sandbox.set("CMAKE_BUILD_PARALLEL_LEVEL", step.jobs().to_string());
        sandbox.set("PYTHONHASHSEED", "0");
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
}
