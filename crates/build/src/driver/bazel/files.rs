//! What the driver adds to a Bazel workspace: a package with the toolchain and a platform, and the stubs.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, Sha256, files, shell};
use loongsmith_toolchain::{MOUNT_ROOT, Sandbox, TRIPLE, wrappers};

use crate::driver::{
    bazel::{
        arguments::{Invocation, STUBS},
        stubs,
    },
    interface::StepContext,
};
use crate::paths::inside;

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
    let untracked = serde_json::Value::from(untracked_dirs(sandbox, &step.unit.name)?).to_string();
    files::write(&dir.join("BUILD.bazel"), TOOLCHAIN.replace("@UNTRACKED@", &untracked) + platform)?;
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

/// All that the sandbox has outside the port is the toolchain's or a dependency's. Bazel does not notice a change to a header in
/// these directories, so none of them may hold its execution root, as `/` would.
fn untracked_dirs(sandbox: &Sandbox, port: &str) -> Result<Vec<String>> {
    let top = fs_err::read_dir(&sandbox.root)?.flatten().map(|entry| Path::new("/").join(entry.file_name()));
    let own = PathBuf::from(inside(port, ""));
    let dirs = top.chain(sandbox.mounts.iter().map(|mount| mount.inside.clone()));
    let dirs = dirs.filter(|dir| !own.starts_with(dir) && !dir.starts_with(&own));
    // A compiler cache is mounted from a place that differs between machines, and a remote cache would then miss.
    let top_or_own =
        |dir: PathBuf| if dir.starts_with(MOUNT_ROOT) { dir } else { dir.components().take(2).collect() };
    Ok(Vec::from_iter(BTreeSet::from_iter(dirs.map(|dir| top_or_own(dir).display().to_string()))))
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
