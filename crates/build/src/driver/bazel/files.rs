//! The package that the driver adds to a Bazel workspace: the toolchain, a platform, and the stubs.

use std::path::Path;

use loongsmith_base::{Result, Sha256, files, shell};
use loongsmith_toolchain::{Sandbox, TRIPLE, wrappers};

use crate::driver::bazel::arguments::{GENERATED, Invocation};

const TOOLCHAIN: &str = include_str!("toolchain.bazel");
const STUB: &str = include_str!("stub.bazel");
const PLATFORM: &str = r#"
platform(
    name = "platform",
    constraint_values = ["@platforms//cpu:loongarch64", "@platforms//os:linux"],
)
"#;
const TOOLS: [&str; 8] = ["ar", "cpp", "gcc", "ld", "nm", "objcopy", "objdump", "strip"];

/// `tools` has the wrappers. They are copied, so that they are inputs of each action and travel to an executor.
pub fn write(
    dir: &Path,
    tools: &Path,
    invocation: &Invocation,
    sandbox: &Sandbox,
    environment: &Sha256,
) -> Result<()> {
    files::renew(dir)?;
    let platform = if invocation.own_platform { PLATFORM } else { "" };
    files::write(&dir.join("BUILD.bazel"), format!("{TOOLCHAIN}{platform}"))?;
    for tool in TOOLS {
        // A toolchain of the user's may lack one that the build does not need.
        let Ok(script) = fs_err::read_to_string(tools.join(format!("target/{TRIPLE}-{tool}"))) else {
            continue;
        };
        let (first, rest) = script.split_once('\n').unwrap_or_default();
        files::write_script(
            &dir.join("bin").join(tool),
            format!("{first}\n{}{rest}", preamble(sandbox, environment)),
        )?;
    }
    for name in &invocation.stubs {
        let stub = dir.join("stubs").join(name);
        files::write(&stub.join("BUILD.bazel"), STUB)?;
        files::write(&stub.join("WORKSPACE"), "")?;
    }
    // The stubs are repositories of their own, which `//...` must not reach.
    let ignore = dir.with_file_name(".bazelignore");
    let before = fs_err::read_to_string(&ignore).unwrap_or_default();
    Ok(files::write(&ignore, format!("{before}\n{GENERATED}/stubs\n"))?)
}

/// Bazel clears the environment, so the wrappers' settings are written into them.
fn preamble(sandbox: &Sandbox, environment: &Sha256) -> String {
    let is_setting = |name: &str| {
        // Bazel holds `--jobs` itself, and a new value must not look like a new compiler.
        name != wrappers::SLOTS_VARIABLE
            && ["LOONGSMITH_", "CCACHE_", "DISTCC_"].iter().any(|prefix| name.starts_with(prefix))
    };
    let settings = sandbox.env.iter().filter(|(name, _)| is_setting(name));
    let exports: String = settings
        .map(|(name, value)| format!("export {name}={}\n", shell::quote(&value.to_string_lossy())))
        .collect();
    let log = wrappers::FLAG_LOG_VARIABLE;
    // Bazel does not track the compiler, its headers or the dependencies. This line keeps its caches from mixing them.
    format!("# {environment}\n{exports}[ -w \"${{{log}-}}\" ] || unset {log}\n")
}
