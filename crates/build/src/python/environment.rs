//! Giving a sandbox an interpreter and a set of wheels.

use std::path::{Path, PathBuf};

use loongsmith_base::{Cache, Result, Sha256, files, process};
use loongsmith_machine::Job;
use loongsmith_recipe::{Name, Requirement, SuppliedElsewhere};
use loongsmith_toolchain::{Mount, View};

use crate::{
    context::Context,
    fingerprint::checksum_of,
    job::prefix_mounts,
    paths::inside,
    python::{interpreter, wheels},
    source::{download::Download, pinned},
    workspace::{PortDirs, Workspace},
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
pub fn stage_in(temporary: &Path) -> PathBuf {
    temporary.join(STAGE.trim_start_matches("/tmp/"))
}

/// What the backend asked for and did not find, if that is why the port's last step failed.
pub fn unmet_requirements(dirs: &PortDirs) -> Vec<String> {
    files::read_json(&stage_in(&dirs.temporary()).join("unmet-requirements.json")).unwrap_or_default()
}

/// The last of these built ports that is a Python.
pub fn find_interpreter<'a>(workspace: &Workspace, ports: &'a [Name]) -> Option<&'a Name> {
    ports.iter().rfind(|name| workspace.port(name).prefix().join(interpreter::PROGRAM).is_file())
}

pub fn fetch_requirements(cache: &Cache, requirements: &[Requirement]) -> Result<Vec<Download>> {
    requirements.iter().map(|requirement| pinned::fetch(cache, &requirement.pinned())).collect()
}

pub fn wheels_in(dir: &Path) -> Result<Vec<PathBuf>> {
    let entries = fs_err::read_dir(dir)?.flatten().map(|entry| entry.path());
    let mut wheels: Vec<_> = entries.filter(|path| wheels::is_wheel(path)).collect();
    wheels.sort();
    Ok(wheels)
}

/// The wheels at the top of these ports' prefixes.
pub fn wheels_of(workspace: &Workspace, ports: &[Name]) -> Result<Vec<PathBuf>> {
    Ok(ports
        .iter()
        .map(|name| wheels_in(&workspace.port(name).prefix()))
        .collect::<Result<Vec<_>>>()?
        .concat())
}

/// Fills [`STAGE`] in a sandbox's `/tmp`, which is `temporary`, and returns the wheels in it.
pub fn stage(
    cache: &Cache,
    temporary: &Path,
    wheels: &[PathBuf],
    requirements: &[Download],
) -> Result<Vec<PathBuf>> {
    let (stage, dir) = (stage_in(temporary), stage_in(temporary).join("wheels"));
    for (name, text) in SCRIPTS {
        files::write(&stage.join(name), text)?;
    }
    fs_err::create_dir(&dir)?;
    for wheel in wheels {
        fs_err::copy(wheel, dir.join(wheel.file_name().unwrap_or_default()))?;
    }
    for Download { name, sha256, .. } in requirements {
        fs_err::copy(cache.store().path(sha256), dir.join(name))?;
    }
    wheels_in(&dir)
}

/// Gives the job an interpreter that has these wheels and these requirements, and nothing else.
pub fn add_to_job(
    context: &Context,
    job: &mut Job,
    interpreter: &Name,
    wheels: &[PathBuf],
    requirements: &[Requirement],
    supplied: &[SuppliedElsewhere],
) -> Result<()> {
    let workspace = &context.workspace;
    let python = interpreter::in_prefix(&workspace.port(interpreter).prefix())?;
    let checksums = wheels.iter().map(|wheel| Sha256::of_file(wheel)).collect::<std::io::Result<Vec<_>>>()?;
    let key = checksum_of(&(checksums, requirements, supplied, python.to_string(), SCRIPTS));
    let base = workspace.dir().join("envs").join(format!("python-{}", key.short()));
    if !base.is_dir() {
        let requirements = fetch_requirements(context.cache(), requirements)?;
        let (progress, temporary) =
            (context.cache().step("install the wheels"), base.with_extension("partial"));
        files::renew(&temporary)?;
        let help = format!(
            "{}; if only a check needs it, pin it in the check's `requires`",
            wheels::MISSING_WHEEL_HELP
        );
        wheels::check_environment(
            &stage(context.cache(), &temporary, wheels, &requirements)?,
            &[],
            supplied,
            python,
            &help,
        )?;
        let toolchain = context.compilers(std::slice::from_ref(&interpreter::DEFAULT.host_package))?;
        let mut sandbox = toolchain.sandbox(View::Closed);
        sandbox.mounts.insert(0, Mount::writable(&temporary, "/tmp"));
        sandbox.mounts.extend(prefix_mounts(workspace, std::slice::from_ref(interpreter)));
        let argv = [script("install.py", interpreter), vec!["/tmp/base".to_owned()]].concat();
        process::capture(&mut sandbox.command(argv)?, "pip cannot install the wheels")?;
        fs_err::rename(temporary.join("base"), &base)?;
        files::remove(&temporary)?;
        progress.finish();
    }
    job.mounts.push(Mount::read_only(base, BASE));
    job.env.insert("PYTHONUSERBASE".to_owned(), BASE.to_owned());
    job.env.insert("PYTHON".to_owned(), inside(interpreter, "prefix/bin/python3"));
    Ok(())
}
