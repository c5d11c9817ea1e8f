//! What the driver adds to a Bazel workspace: a package with the toolchain and a platform, and the stubs.

use std::path::Path;

use loongsmith_base::{Result, Sha256, files, shell};
use loongsmith_toolchain::{Sandbox, TRIPLE, wrappers};

use crate::driver::{
    bazel::{
        arguments::{Invocation, STUBS},
        stubs,
    },
    interface::StepContext,
};

const TOOLCHAIN: &str = include_str!("toolchain.bazel");
const PLATFORM: &str = r#"
platform(
    name = "platform",
    constraint_values = ["@platforms//cpu:loongarch64", "@platforms//os:linux"],
)
"#;
const TOOLS: [&str; 8] = ["ar", "cpp", "gcc", "ld", "nm", "objcopy", "objdump", "strip"];

/// The wrappers are copied, so that they are inputs of each action and travel to an executor.
pub fn write(
    dir: &Path,
    step: &StepContext,
    invocation: &Invocation,
    sandbox: &Sandbox,
    environment: &Sha256,
) -> Result<()> {
    files::renew(dir)?;
    let stubs = step.dirs().state().join(STUBS);
    files::renew(&stubs)?;
    stubs::write_libraries(&stubs, &step.dirs().tree(), &invocation.stubs)?;
    for (name, port) in &invocation.wheels {
        let prefix = port.as_ref().map(|port| step.context.workspace.port(port).prefix());
        stubs::write_wheel(&stubs.join(name), prefix.as_deref())?;
    }
    let tools = step.dirs().tools();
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
    Ok(())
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
