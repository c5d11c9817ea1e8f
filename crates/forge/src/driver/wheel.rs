//! A Python wheel, by PEP 517. `python/build.py` does the work.

use std::sync::LazyLock;

use loongsmith_base::{Result, shell};
use loongsmith_report::Problem;
use loongsmith_toolchain::Sandbox;

use super::{Context, cmake, write_file};
use crate::{
    port::{Name, Step},
    python,
};

pub static PACKAGES: LazyLock<[&str; 4]> =
    LazyLock::new(|| ["cmake", "ninja-build", "patchelf", &python::interpreter::DEFAULT.host_package]);

/// The backend starts the target's Python again and again by name, which only a kernel that knows the format can do.
pub fn need_binfmt(port: &Name, sandbox: &Sandbox) -> Result<()> {
    if sandbox.env.get("BINFMT").is_some_and(|direct| direct == "1") {
        return Ok(());
    }
    Err(Problem::new(format!("the wheel of {port} cannot be built here: no binfmt handler starts LoongArch programs"))
        .note("its build backend runs on the target's Python; the build machine's would describe the wrong CPU")
        .help("use Linux 6.7 or later without `LOONGSMITH_BINFMT=off`, install qemu-user-binfmt, or build on a LoongArch machine"))
}

pub fn command(step: &Step, sandbox: &mut Sandbox, context: &Context) -> Result<Vec<String>> {
    let interpreter = context.interpreter.ok_or_else(python::interpreter::missing)?;
    if let Some(pattern) = &step.built {
        return Ok([python::script("repair.py", interpreter), vec![pattern.to_string()]].concat());
    }
    // Left unset, they are the interpreter's own, with `-g`, or the backend's, often with `-O3`.
    for name in ["CFLAGS", "CXXFLAGS"] {
        sandbox.env.entry(name.to_owned()).or_insert_with(|| "-O2 -g0 -DNDEBUG".into());
    }
    // CMake is the build machine's, and would otherwise take that for the target.
    let file = format!("{}/toolchain.cmake", python::STAGE);
    let mut lines = cmake::toolchain_file(sandbox, context, false)?;
    // The target's programs run here. In a cross build, FindPython would not ask the interpreter that it is given.
    lines.push("set(CMAKE_CROSSCOMPILING FALSE)".to_owned());
    let write = write_file(&file, &lines);
    sandbox.set("CMAKE_TOOLCHAIN_FILE", file);
    cmake::accept_old_projects(sandbox);
    sandbox.set("CMAKE_BUILD_PARALLEL_LEVEL", context.jobs.to_string());
    sandbox.set("PYTHONHASHSEED", "0");
    let script = format!("{write}\nexec {} \"$@\"", shell::join(python::script("build.py", interpreter)));
    Ok(vec!["sh".into(), "-euc".into(), script, "wheel".into()])
}
