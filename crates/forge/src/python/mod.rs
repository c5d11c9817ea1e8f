//! Python environments: finding the target's interpreter, and installing wheels for checks and `run`.
//!
//! The interpreter is a port like any other. The engine knows it by its `bin/python3`, and expects pip among its packages.

pub mod interpreter;
pub mod wheels;

use std::path::{Path, PathBuf};

use loongsmith_base::{Result, Sha256, files, process};
use loongsmith_machine::Job;
use loongsmith_report::{Problem, listed};
use loongsmith_toolchain::{Mount, Toolchain, View};

use self::wheels::is_wheel;
use crate::{
    Forge, Plan, driver,
    environment::inside,
    fetch::{self, Download},
    inputs,
    port::{Driver, Name, Requirement, Step, SuppliedElsewhere},
    workspace::Workspace,
};

/// Where a sandbox has the scripts, and under `wheels` the requirements.
pub const STAGE: &str = "/tmp/loongsmith-python";
/// `PYTHONUSERBASE`. Only an interpreter of the right version looks there, so the machine's own does not.
const BASE: &str = "/loongsmith/python";

const SCRIPTS: [(&str, &str); 9] = [
    ("build.py", include_str!("build.py")),
    ("extensions.py", include_str!("extensions.py")),
    ("hook.py", include_str!("hook.py")),
    ("host.sh", include_str!("host.sh")),
    ("install.py", include_str!("install.py")),
    ("loongsmith_imports.py", include_str!("loongsmith_imports.py")),
    ("loongsmith_pytest.py", include_str!("loongsmith_pytest.py")),
    ("observe.sh", include_str!("observe.sh")),
    ("repair.py", include_str!("repair.py")),
];

/// The argv that runs one of the scripts on the build machine's own Python.
pub fn script(name: &str, interpreter: &Name) -> Vec<String> {
    vec![
        "sh".to_owned(),
        format!("{STAGE}/host.sh"),
        inside(interpreter, "prefix"),
        format!("{STAGE}/{name}"),
    ]
}

/// [`STAGE`] on the host, for a sandbox whose `/tmp` is `temporary`.
fn stage_in(temporary: &Path) -> PathBuf {
    temporary.join(STAGE.trim_start_matches("/tmp/"))
}

fn staged_wheels(temporary: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs_err::read_dir(stage_in(temporary).join("wheels"))?.flatten();
    let mut wheels: Vec<_> = entries.map(|entry| entry.path()).collect();
    wheels.sort();
    Ok(wheels)
}

/// Fails if the staged wheels lack something that the step's backend needs on the target.
pub fn check_build_requirements(
    workspace: &Workspace,
    plan: &Plan,
    step: &Step,
    python: Option<&Name>,
) -> Result<()> {
    if !calls_a_backend(step) {
        return Ok(());
    }
    let python = python.ok_or_else(interpreter::missing)?;
    let dirs = workspace.port(&plan.name);
    wheels::check_environment(
        &staged_wheels(&dirs.temporary())?,
        &wheels::build_requirements(&dirs.tree().join(&step.dir))?,
        &plan.supplied_elsewhere,
        interpreter::in_prefix(&workspace.port(python).prefix())?,
        "pin a fitting wheel in the step's `requires`, or add a port that has one to `depends`",
    )
}

/// Fails if the step's wheel lost an extension that the recipe does not declare as absent.
pub fn check_extensions(step: &Step, temporary: &Path, log: &Path) -> Result<()> {
    if !calls_a_backend(step) {
        return Ok(());
    }
    let mut lost: Vec<String> = files::read_json(&stage_in(temporary).join("lost-extensions.json"))
        .ok_or_else(|| Problem::new("the wheel driver left no list of lost extensions"))?;
    lost.retain(|name| !step.absent.iter().any(|absent| *absent.extension == **name));
    let Some(first) = lost.first() else { return Ok(()) };
    let names = listed(lost.iter().map(|name| format!("`{name}`")), 20);
    Err(Problem::failed(format!("the wheel lacks {names}: the build failed to make it, and went on"))
        .note(crate::log::first_error(log))
        .note(format!("full log: {}", log.display()))
        .help(format!(
            "add what it lacks to `packages`, or patch it; to ship without it, give the step `absent = [{{ extension = {}, reason = \"...\" }}]`",
            toml::Value::from(&**first)
        )))
}

fn calls_a_backend(step: &Step) -> bool {
    step.driver == Driver::Wheel && step.built.is_none()
}

impl Forge {
    /// The last of these built ports that is a Python.
    pub(crate) fn interpreter<'a>(&self, ports: &'a [Name]) -> Option<&'a Name> {
        ports.iter().rfind(|name| self.workspace.port(name).prefix().join(interpreter::PROGRAM).is_file())
    }

    /// `plan` is about to be built. Fails now if a wheel that must follow it could not be.
    pub(crate) fn foresee_wheels(&self, plan: &Plan, plans: &[Plan], toolchain: &Toolchain) -> Result<()> {
        let mut following =
            plans.iter().filter(|other| other.name == plan.name || other.depends.contains(&plan.name));
        let Some(wheel) = following.find(|other| other.steps.iter().any(calls_a_backend)) else {
            return Ok(());
        };
        let mut sandbox = toolchain.sandbox(View::Closed);
        if let Some(machine) = self.build_machine(toolchain)? {
            machine.equip(&mut sandbox);
        }
        driver::need_binfmt(&wheel.name, &sandbox)
    }

    pub(crate) fn fetch_requirements(&self, requirements: &[Requirement]) -> Result<Vec<Download>> {
        requirements.iter().map(|requirement| fetch::pinned(&self.cache, &requirement.pinned())).collect()
    }

    /// The wheels at the top of these ports' prefixes.
    pub(crate) fn wheels_of(&self, ports: &[Name]) -> Result<Vec<PathBuf>> {
        let mut wheels = Vec::new();
        for name in ports {
            let entries = fs_err::read_dir(self.workspace.port(name).prefix())?.flatten();
            wheels.extend(entries.map(|entry| entry.path()).filter(|path| is_wheel(path)));
        }
        wheels.sort();
        Ok(wheels)
    }

    /// Fills [`STAGE`] in a sandbox's `/tmp`, which is `temporary`.
    pub(crate) fn stage_python(
        &self,
        temporary: &Path,
        ports: &[Name],
        requirements: &[Download],
    ) -> Result<()> {
        let stage = stage_in(temporary);
        for (name, text) in SCRIPTS {
            files::write(&stage.join(name), text)?;
        }
        fs_err::create_dir(stage.join("wheels"))?;
        for wheel in self.wheels_of(ports)? {
            fs_err::copy(&wheel, stage.join("wheels").join(wheel.file_name().unwrap_or_default()))?;
        }
        for Download { name, sha256, .. } in requirements {
            fs_err::copy(self.cache.store().path(sha256), stage.join("wheels").join(name))?;
        }
        Ok(())
    }

    /// Gives the job an interpreter that has these ports' wheels and these requirements, and nothing else.
    pub(crate) fn add_python(
        &self,
        job: &mut Job,
        interpreter: &Name,
        ports: &[Name],
        requirements: &[Requirement],
        supplied: &[SuppliedElsewhere],
    ) -> Result<()> {
        let checksums = self
            .wheels_of(ports)?
            .iter()
            .map(|wheel| Sha256::of_file(wheel))
            .collect::<std::io::Result<Vec<_>>>()?;
        let version =
            fs_err::read_link(self.workspace.port(interpreter).prefix().join(interpreter::PROGRAM)).ok();
        let key = inputs::digest(&(checksums, requirements, supplied, version, SCRIPTS));
        let base = self.workspace.dir().join("envs").join(format!("python-{}", key.short()));
        if !base.is_dir() {
            self.install(&base, interpreter, ports, &self.fetch_requirements(requirements)?, supplied)?;
        }
        job.mounts.push(Mount::read_only(base, BASE));
        job.env.insert("PYTHONUSERBASE".to_owned(), BASE.to_owned());
        job.env.insert("PYTHON".to_owned(), inside(interpreter, "prefix/bin/python3"));
        Ok(())
    }

    fn install(
        &self,
        base: &Path,
        interpreter: &Name,
        ports: &[Name],
        requirements: &[Download],
        supplied: &[SuppliedElsewhere],
    ) -> Result<()> {
        let (step, temporary) = (self.cache.step("install the wheels"), base.with_extension("partial"));
        files::renew(&temporary)?;
        self.stage_python(&temporary, ports, requirements)?;
        wheels::check_environment(
            &staged_wheels(&temporary)?,
            &[],
            supplied,
            interpreter::in_prefix(&self.workspace.port(interpreter).prefix())?,
            &format!(
                "{}; if only a check needs it, pin it in the check's `requires`",
                wheels::MISSING_WHEEL_HELP
            ),
        )?;
        let packages = std::slice::from_ref(&interpreter::DEFAULT.host_package);
        let toolchain = Toolchain::open(&self.cache, &self.choice, packages)?;
        let mut sandbox = toolchain.sandbox(View::Closed);
        sandbox.mounts.insert(0, Mount::writable(&temporary, "/tmp"));
        sandbox.mounts.extend(self.prefix_mounts(std::slice::from_ref(interpreter)));
        let argv = [script("install.py", interpreter), vec!["/tmp/base".to_owned()]].concat();
        process::capture(&mut sandbox.command(argv)?, "pip cannot install the wheels")?;
        fs_err::rename(temporary.join("base"), base)?;
        files::remove(&temporary)?;
        step.finish();
        Ok(())
    }
}
