//! CMake with Ninja, and a toolchain file that keeps the build machine's libraries out.

use loongsmith_base::{Result, shell};
use loongsmith_recipe::Name;
use loongsmith_toolchain::{Sandbox, TRIPLE, Toolchain, host};
use serde::Deserialize;

use crate::{
    driver::{
        configured::{RELATIVE_RPATH, Settings, write_file},
        interface::{Driver, StepContext},
    },
    paths::inside,
};

/// CMake 4 refuses a `cmake_minimum_required` below 3.5. As a variable, the override also reaches nested projects.
pub fn accept_old_projects(sandbox: &mut Sandbox) {
    sandbox.set_default("CMAKE_POLICY_VERSION_MINIMUM", "3.5");
}

#[derive(Deserialize)]
#[serde(transparent)]
pub struct Cmake(Settings);

impl Driver for Cmake {
    fn packages(&self) -> Vec<&'static str> {
        vec!["cmake", "ninja-build"]
    }

    fn command(&self, step: &StepContext, sandbox: &mut Sandbox, args: Vec<String>) -> Result<Vec<String>> {
        accept_old_projects(sandbox);
        let build = self.0.separate_build_path(step);
        let (file, quoted) = (format!("{build}/loongsmith-toolchain.cmake"), shell::quote(&build));
        let settings = [
            format!("-DCMAKE_TOOLCHAIN_FILE={file}"),
            "-GNinja".to_owned(),
            "-DCMAKE_BUILD_TYPE=Release".to_owned(),
            format!("-DCMAKE_INSTALL_PREFIX={}", inside(&step.unit.name, "prefix")),
            "-DCMAKE_INSTALL_LIBDIR=lib".to_owned(),
            format!("-DCMAKE_INSTALL_RPATH={RELATIVE_RPATH}"),
            "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON".to_owned(),
            "--no-warn-unused-cli".to_owned(),
        ];
        let mut lines =
            vec![format!("mkdir -p {quoted}"), write_file(&file, &step_toolchain_file(sandbox, step)?)];
        lines.push(format!(r#"cmake -S . -B {quoted} {} "$@""#, shell::join(&settings)));
        let targets = if self.0.targets.is_empty() { "all".to_owned() } else { shell::join(&self.0.targets) };
        lines.push(format!("cmake --build {quoted} --parallel {} --target {targets}", step.jobs()));
        if self.0.installs() {
            lines.push(format!("cmake --install {quoted}"));
        }
        Ok(step.shell(&lines, args))
    }
}

pub fn step_toolchain_file(sandbox: &Sandbox, step: &StepContext) -> Result<Vec<String>> {
    let tree = inside(&step.unit.name, "src");
    toolchain_file(sandbox, step.toolchain, &step.unit.depends, &tree, step.step.host)
}

/// `tree` is a further directory in which the target's libraries may lie.
pub fn toolchain_file(
    sandbox: &Sandbox,
    toolchain: &Toolchain,
    ports: &[Name],
    tree: &str,
    for_host: bool,
) -> Result<Vec<String>> {
    let set = |name: &str, value: &str| format!("set(CMAKE_{name} [==[{value}]==])");
    // CMake's own are `-O3 -DNDEBUG`.
    let mut lines = ["C", "CXX"]
        .map(|language| format!(r#"set(CMAKE_{language}_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")"#))
        .to_vec();
    if for_host || host::IS_LOONGARCH {
        return Ok(lines);
    }
    lines.extend([
        set("SYSTEM_NAME", "Linux"),
        set("SYSTEM_PROCESSOR", "loongarch64"),
        set("C_COMPILER", &format!("{TRIPLE}-gcc")),
        set("CXX_COMPILER", &format!("{TRIPLE}-g++")),
        set("LIBRARY_ARCHITECTURE", TRIPLE),
    ]);
    lines.extend(
        sandbox.env.get("RUNNER").map(|runner| set("CROSSCOMPILING_EMULATOR", &runner.to_string_lossy())),
    );
    // The managed root is multiarch, so the architecture is enough there. Any other `/usr` is the build machine's.
    if !toolchain.sysroot().is_multiarch() {
        let mut roots: Vec<_> = ports.iter().rev().map(|name| inside(name, "prefix")).collect();
        roots.push(shell::text(&toolchain.sysroot().development_dir())?.to_owned());
        roots.push(tree.to_owned());
        lines.push(set("FIND_ROOT_PATH", &roots.join(";")));
        lines.push(set("FIND_ROOT_PATH_MODE_PROGRAM", "NEVER"));
        lines.extend(
            ["LIBRARY", "INCLUDE", "PACKAGE"].map(|kind| set(&format!("FIND_ROOT_PATH_MODE_{kind}"), "ONLY")),
        );
    }
    Ok(lines)
}
