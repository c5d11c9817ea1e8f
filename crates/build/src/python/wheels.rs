//! What is asked of finished wheels: one profile, and all that they need.

use std::path::{Path, PathBuf};

use loongsmith_base::{Result, files};
use loongsmith_recipe::{NonEmpty, SuppliedElsewhere};
use loongsmith_report::Problem;
use loongsmith_target::Profile;
use loongsmith_wheel::{Fault, Python, Requirement, Unmet, Wheel, faults, headers, parse_requirement};
use serde::{Deserialize, Serialize};

use crate::outputs::Artifact;

const MAX_PYPROJECT_BYTES: u64 = 16 << 20;
/// Projects ask for these as wheels, which have none for LoongArch. The build machine's own are on the path.
pub const FROM_THE_TOOLCHAIN: [&str; 3] = ["cmake", "ninja", "patchelf"];

pub const MISSING_WHEEL_HELP: &str = "add a port that has a fitting wheel to `depends`; if the target machine gets it from elsewhere, say so with `supplied-elsewhere`";

/// An extension that a wheel is known to lack.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AbsentExtension {
    pub extension: NonEmpty,
    pub reason: NonEmpty,
}

pub fn is_wheel(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "whl")
}

pub fn open(path: &Path) -> Result<Wheel> {
    Wheel::open(path).map_err(|error| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        Problem::failed(format!("`{name}` is not a wheel that pip installs: {error}"))
            .help("fix what made it, and keep the name that it was made with")
    })
}

/// No tag tells a wheel's profile, and the audit cannot tell one of a lower profile. So the driver stamps them.
pub fn check_profile(dir: &Path, artifacts: &[Artifact], profile: &Profile) -> Result<()> {
    for path in artifacts.iter().map(|artifact| &artifact.path).filter(|path| is_wheel(Path::new(path))) {
        // The audit reports a wheel that cannot be read.
        let stamps = headers(
            &Wheel::dist_info(&dir.join(path), "WHEEL").unwrap_or_default().concat(),
            "Loongsmith-Profile",
        );
        if let Some(stamp) = stamps.iter().find(|stamp| *stamp != profile.name) {
            return Err(Problem::failed(format!("`{path}` was built for {stamp}, not for {}", profile.name))
                .help("profiles are never mixed: build the wheel from its source for this one"));
        }
    }
    Ok(())
}

/// The declaration that excuses a fault. None excuses a wheel of the wrong version.
pub fn excuse<'a>(fault: &Fault, supplied: &'a [SuppliedElsewhere]) -> Option<&'a SuppliedElsewhere> {
    match fault {
        Fault::Unmet(Unmet { project, present, .. }) if present.is_empty() => {
            supplied.iter().find(|entry| entry.project == *project)
        }
        _ => None,
    }
}

/// What a build backend needs in the project at `dir`, less what the toolchain has.
pub fn build_requirements(dir: &Path) -> Result<Vec<Requirement>> {
    let file = dir.join("pyproject.toml");
    let invalid = |why: &dyn std::fmt::Display| {
        Problem::failed(format!("pyproject.toml is not valid: {why}")).help("fix it with a patch")
    };
    let text = if file.is_file() { files::read_text(&file, MAX_PYPROJECT_BYTES)? } else { String::new() };
    let settings: toml::Table = text.parse().map_err(|error| invalid(&error))?;
    let listed: Vec<String> = match settings.get("build-system").and_then(|table| table.get("requires")) {
        Some(listed) => listed.clone().try_into().map_err(|error| invalid(&error))?,
        None if file.is_file() || dir.join("setup.py").is_file() => vec!["setuptools".to_owned()],
        None => Vec::new(),
    };
    let mut requirements = Vec::new();
    for text in listed {
        requirements.push(parse_requirement(&text).map_err(|error| invalid(&error))?);
    }
    requirements.retain(|requirement| !FROM_THE_TOOLCHAIN.contains(&requirement.name.as_ref()));
    Ok(requirements)
}

/// Fails unless these wheels are one environment on the target, which meets the `build-system.requires` in `roots`.
pub fn check_environment(
    paths: &[PathBuf],
    roots: &[Requirement],
    supplied: &[SuppliedElsewhere],
    python: Python,
    help: &str,
) -> Result<()> {
    let wheels = paths.iter().map(|path| open(path)).collect::<Result<Vec<_>>>()?;
    let mut notes = Vec::new();
    for fault in faults(("pyproject.toml", roots), &wheels, python) {
        let is_tool =
            |file: &str| wheels.iter().any(|wheel| wheel.file == file && wheel.tags.is_build_tool(python));
        if excuse(&fault, supplied).is_none() && !matches!(&fault, Fault::Tags { file } if is_tool(file)) {
            notes.push(fault.to_string());
        }
    }
    for (at, wheel) in wheels.iter().enumerate() {
        if let Some(other) = wheels[..at].iter().find(|other| other.project == wheel.project) {
            notes.push(format!("{} and {} are wheels of one project", other.file, wheel.file));
        }
    }
    if notes.is_empty() {
        return Ok(());
    }
    Err(Problem::failed(format!("the wheels cannot be installed together for Python {python} on LoongArch"))
        .note(notes.join("\n"))
        .help(help))
}

/// The help for an output of the kind `target` that has no machine code.
pub fn help_without_code(artifacts: &[&Artifact]) -> &'static str {
    if artifacts.iter().any(|artifact| is_wheel(Path::new(&artifact.path))) {
        "its build may have fallen back to pure Python: look in the step's log for a header, library or tool that it missed, and add that to `packages` or `requires`; `kind = \"data\"` is only for a project that has no extension"
    } else {
        "if it is not meant to, give it `kind = \"data\"`"
    }
}
