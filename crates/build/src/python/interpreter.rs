//! Which Python a port is. The engine knows one by its `bin/python3`, a link to `python3.N`.

use std::{path::Path, sync::LazyLock};

use loongsmith_base::Result;
use loongsmith_recipe::{Name, Port};
use loongsmith_report::Problem;
use loongsmith_wheel::Python;

use crate::outputs::{Artifact, Body};

pub const PROGRAM: &str = "bin/python3";

/// The shipped port that has `default-python = true`.
pub struct DefaultPython {
    pub port: Name,
    pub python: Python,
    /// Debian's interpreter of that version, which compiles bytecode for it at the build machine's speed.
    pub host_package: String,
}

pub static DEFAULT: LazyLock<DefaultPython> = LazyLock::new(|| {
    let ports = Port::shipped().expect("the shipped recipes are valid");
    let recipe = ports.into_iter().map(|port| port.recipe).find(|recipe| recipe.default_python);
    let recipe = recipe.expect("one shipped port is the default Python");
    let python = Python::from_version(&recipe.version).expect("its version is Python's");
    DefaultPython { port: recipe.name, python, host_package: format!("python{python}") }
});

pub fn missing() -> Problem {
    Problem::new(format!("no dependency of the port installs `{PROGRAM}`"))
        .help(format!("add `build-depends = [\"{}\"]` to port.toml", DEFAULT.port))
}

pub fn in_prefix(prefix: &Path) -> Result<Python> {
    let program = prefix.join(PROGRAM);
    Python::from_program(&fs_err::canonicalize(&program)?.to_string_lossy()).ok_or_else(|| {
        Problem::new(format!("`{}` does not show its version", program.display()))
            .help("make the port install it as a link to `python3.N`")
    })
}

pub fn among(artifacts: &[Artifact]) -> Option<Python> {
    match &artifacts.iter().find(|artifact| artifact.path == PROGRAM)?.body {
        Body::Link { link } => Python::from_program(link),
        Body::File { .. } => None,
    }
}

/// An interpreter port stands in for the system's Python, so the libraries beside it, such as libz, are the system's.
pub fn is_system_library(artifacts: &[Artifact], library: &str) -> bool {
    among(artifacts).is_some() && !library.starts_with("libpython")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_port_has_the_host_package_of_its_version() {
        let port =
            Port::shipped().unwrap().into_iter().find(|port| port.recipe.name == DEFAULT.port).unwrap();
        assert!(port.recipe.packages.iter().any(|package| *package.name == DEFAULT.host_package));
    }
}
