//! Python environments: finding the target's interpreter, and installing wheels for checks and `run`.
//!
//! The interpreter is a port like any other. The engine knows it by its `bin/python3`, and expects pip among its packages.

mod metadata;

use std::path::{Path, PathBuf};

use loongsmith_base::{Result, Sha256, files, process};
use loongsmith_machine::Job;
use loongsmith_report::Problem;
use loongsmith_toolchain::{Mount, Toolchain, View};

use self::metadata::is_wheel;
pub use self::metadata::{check_profile, project_of, unmet_requirements};
use crate::{
    Forge, Plan, driver,
    environment::inside,
    fetch::{self, Download},
    inputs, log,
    port::{Driver, Name, Requirement, Step},
};

/// The host's interpreter of the target's version compiles bytecode for it, at host speed.
pub const HOST_PACKAGE: &str = "python3.13";
/// Where a sandbox has the scripts, and under `wheels` the requirements.
pub const STAGE: &str = "/tmp/loongsmith-python";
/// `PYTHONUSERBASE`. Only an interpreter of the right version looks there, so the machine's own does not.
const BASE: &str = "/loongsmith/python";

const SCRIPTS: [(&str, &str); 6] = [
    ("build.py", include_str!("build.py")),
    ("hook.py", include_str!("hook.py")),
    ("host.sh", include_str!("host.sh")),
    ("install.py", include_str!("install.py")),
    ("loongsmith_pytest.py", include_str!("loongsmith_pytest.py")),
    ("repair.py", include_str!("repair.py")),
];

/// The words that run one of the scripts on the build machine's own Python.
pub fn script(name: &str, interpreter: &Name) -> Vec<String> {
    vec![
        "sh".to_owned(),
        format!("{STAGE}/host.sh"),
        inside(interpreter, "prefix"),
        format!("{STAGE}/{name}"),
    ]
}

pub fn no_interpreter() -> Problem {
    Problem::new("no dependency of the port installs `bin/python3`")
        .help("add `build-depends = [\"cpython\"]` to port.toml")
}

impl Forge {
    /// The last of these built ports that is a Python.
    pub(crate) fn interpreter<'a>(&self, ports: &'a [Name]) -> Option<&'a Name> {
        ports.iter().rfind(|name| self.workspace.port(name).prefix().join("bin/python3").is_file())
    }

    /// `plan` is about to be built. Fails now if a wheel that must follow it could not be.
    pub(crate) fn foresee_wheels(&self, plan: &Plan, plans: &[Plan], toolchain: &Toolchain) -> Result<()> {
        let mut following =
            plans.iter().filter(|other| other.name == plan.name || other.depends.contains(&plan.name));
        let calls_a_backend = |step: &Step| step.driver == Driver::Wheel && step.built.is_none();
        let Some(wheel) = following.find(|other| other.steps.iter().any(calls_a_backend)) else {
            return Ok(());
        };
        let mut sandbox = toolchain.sandbox(View::Closed);
        if let Some(machine) = self.build_machine(toolchain)? {
            machine.equip(&mut sandbox);
        }
        driver::need_binfmt(&wheel.name, &sandbox)
    }

    /// setuptools goes on without an optional extension that does not compile.
    pub(crate) fn warn_of_dropped_extensions(&self, log: &Path) {
        for line in log::lines(log) {
            let rest = line.split_once("building extension \"").map_or("", |(_, rest)| rest);
            if let Some((name, _)) = rest.split_once("\" failed") {
                self.cache.reporter.say(&format!(
                    "warning: the wheel lacks the extension `{name}`, which did not compile: see {}",
                    log.display()
                ));
            }
        }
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
        let stage = temporary.join(STAGE.trim_start_matches("/tmp/"));
        SCRIPTS.iter().try_for_each(|(name, text)| files::write(&stage.join(name), text))?;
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
    ) -> Result<()> {
        let sums = self
            .wheels_of(ports)?
            .iter()
            .map(|wheel| Sha256::of_file(wheel))
            .collect::<std::io::Result<Vec<_>>>()?;
        let version = fs_err::read_link(self.workspace.port(interpreter).prefix().join("bin/python3")).ok();
        let key = inputs::digest(&(sums, requirements, version, SCRIPTS));
        let base = self.workspace.dir().join("envs").join(format!("python-{}", key.short()));
        if !base.is_dir() {
            self.install(&base, interpreter, ports, &self.fetch_requirements(requirements)?)?;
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
    ) -> Result<()> {
        let (step, temporary) = (self.cache.step("install the wheels"), base.with_extension("partial"));
        files::renew(&temporary)?;
        self.stage_python(&temporary, ports, requirements)?;
        let toolchain = Toolchain::open(&self.cache, &self.choice, &[HOST_PACKAGE.to_owned()])?;
        let mut sandbox = toolchain.sandbox(View::Closed);
        sandbox.mounts.insert(0, Mount::writable(&temporary, "/tmp"));
        sandbox.mounts.extend(self.prefix_mounts(std::slice::from_ref(interpreter)));
        let words = [script("install.py", interpreter), vec!["/tmp/base".to_owned()]].concat();
        process::capture(&mut sandbox.command(words)?, "the wheels cannot be installed together").map_err(|problem| {
            problem.help(
                "add a port that has the missing package to `depends`; if only a check needs it, pin it in the check's `requires`",
            )
        })?;
        fs_err::rename(temporary.join("base"), base)?;
        files::remove(&temporary)?;
        step.finish();
        Ok(())
    }
}
