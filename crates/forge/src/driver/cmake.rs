//! CMake with Ninja, and a toolchain file that keeps the build machine's libraries out.

use loongsmith_base::{Result, shell};
use loongsmith_toolchain::{Sandbox, TRIPLE, host};

use super::{Context, RELATIVE_RPATH, write_file};
use crate::{environment::inside, port::Step};

pub const PACKAGES: &[&str] = &["cmake", "ninja-build"];

/// CMake 4 refuses a `cmake_minimum_required` below 3.5. As a variable, the override also reaches nested projects.
pub fn accept_old_projects(sandbox: &mut Sandbox) {
    sandbox.env.entry("CMAKE_POLICY_VERSION_MINIMUM".to_owned()).or_insert_with(|| "3.5".into());
}

pub fn command(step: &Step, sandbox: &mut Sandbox, context: &Context) -> Result<Vec<String>> {
    accept_old_projects(sandbox);
    let build = step.separate_build_path(context);
    let (file, quoted) = (format!("{build}/loongsmith-toolchain.cmake"), shell::quote(&build));
    let settings = [
        format!("-DCMAKE_TOOLCHAIN_FILE={file}"),
        "-GNinja".to_owned(),
        "-DCMAKE_BUILD_TYPE=Release".to_owned(),
        format!("-DCMAKE_INSTALL_PREFIX={}", inside(&context.plan.name, "prefix")),
        "-DCMAKE_INSTALL_LIBDIR=lib".to_owned(),
        format!("-DCMAKE_INSTALL_RPATH={RELATIVE_RPATH}"),
        "-DCMAKE_BUILD_RPATH_USE_ORIGIN=ON".to_owned(),
        "--no-warn-unused-cli".to_owned(),
    ];
    let mut lines =
        vec![format!("mkdir -p {quoted}"), write_file(&file, &toolchain_file(sandbox, context, step.host)?)];
    lines.push(format!(r#"cmake -S . -B {quoted} {} "$@""#, shell::join(&settings)));
    let targets = if step.targets.is_empty() { "all".to_owned() } else { shell::join(&step.targets) };
    lines.push(format!("cmake --build {quoted} --parallel {} --target {targets}", context.jobs));
    Ok(step.script(lines, [format!("cmake --install {quoted}")]))
}

pub fn toolchain_file(sandbox: &Sandbox, context: &Context, for_host: bool) -> Result<Vec<String>> {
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
    if context.toolchain.packages().is_none() {
        let mut roots: Vec<_> =
            context.plan.depends.iter().rev().map(|name| inside(name, "prefix")).collect();
        roots.push(shell::text(&context.toolchain.target_root()?)?.to_owned());
        lines.push(set("FIND_ROOT_PATH", &roots.join(";")));
        lines.push(set("FIND_ROOT_PATH_MODE_PROGRAM", "NEVER"));
        lines.extend(
            ["LIBRARY", "INCLUDE", "PACKAGE"].map(|kind| set(&format!("FIND_ROOT_PATH_MODE_{kind}"), "ONLY")),
        );
    }
    Ok(lines)
}
