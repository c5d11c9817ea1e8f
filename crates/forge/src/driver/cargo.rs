//! `cargo build`, offline, with the profile's features.

use std::path::Path;

use loongsmith_base::{Result, files};
use loongsmith_report::Problem;
use loongsmith_target::{Feature, Features, Profile};
use loongsmith_toolchain::{Sandbox, TRIPLE};

use super::Context;
use crate::{archive, environment::TOOLS, fetch::crates, port::Step, tree, workspace::PortDirs};

pub const PACKAGES: &[&str] = &["cargo", "rustc", "libstd-rust-dev:loong64"];
const RUST_TARGET: &str = "loongarch64-unknown-linux-gnu";
/// The directory in the step's `/tmp` that has its crates. cargo finds `vendor` beside its home.
const CRATES: &str = "crates";

/// The features that rustc has to be told of. It has no CPU names for most profiles.
const FEATURES: [Feature; 8] = {
    use Feature::*;
    [Lsx, Lasx, Frecipe, LamBh, Lamcas, Div32, LdSeqSa, Scq]
};

/// Fills the step's `/tmp`, given the archive of its crates.
pub fn stage(step: &Step, dirs: &PortDirs, locked: Option<&Path>) -> Result<()> {
    let dir = dirs.temporary().join(CRATES);
    if let Some(file) = locked {
        archive::unpack(file, crates::ARCHIVE, &dir, 0)?;
    }
    let config = crates::step_config(&dir, &dirs.tree(), &tree::inside(&dirs.tree(), &step.dir)?)?;
    files::write(&dir.join("home/config.toml"), config)?;
    Ok(files::write_script(&dir.join("rustc"), include_str!("rustc.sh"))?)
}

pub fn command(step: &Step, sandbox: &mut Sandbox, context: &Context) -> Result<Vec<String>> {
    let mut argv: Vec<_> = ["cargo", "build", "--release", "--locked", "--offline"].map(str::to_owned).into();
    argv.push(format!("--jobs={}", context.jobs));
    sandbox.set("CARGO_HOME", format!("/tmp/{CRATES}/home"));
    // Named on the command line, the file outranks a mirror in the source's own settings.
    argv.push(format!("--config=/tmp/{CRATES}/home/config.toml"));
    if step.host {
        return Ok(argv);
    }
    hold_profile(sandbox, context.plan.profile)?;
    sandbox.set(
        &format!("CARGO_TARGET_{}_LINKER", RUST_TARGET.to_uppercase().replace('-', "_")),
        format!("{TRIPLE}-gcc"),
    );
    sandbox.set("HOST_CC", format!("{TOOLS}/host/gcc"));
    sandbox.set("HOST_CXX", format!("{TOOLS}/host/g++"));
    sandbox.set("PKG_CONFIG_ALLOW_CROSS", "1");
    argv.push(format!("--target={RUST_TARGET}"));
    Ok(argv)
}

/// cargo takes rustflags from only one of four places. So the choice is left to it, and `rustc.sh` judges the result.
fn hold_profile(sandbox: &mut Sandbox, profile: &Profile) -> Result<()> {
    if !profile.features.has(Feature::Lsx) {
        return Err(Problem::new(format!(
            "Rust's standard library needs LSX, which the profile {} lacks",
            profile.name
        ))
        .help("build for a profile with LSX"));
    }
    let enabled = FEATURES.into_iter().filter(|&feature| profile.features.has(feature));
    let enabled = Vec::from_iter(enabled.map(|feature| format!("+{feature}"))).join(",");
    let mut above: Vec<_> =
        Features::ALL.without(profile.features).iter().map(|feature| format!("+{feature}")).collect();
    let lasx = Features::of(&[Feature::Lasx]);
    for (cpu, features) in [("la464", lasx), ("la664", lasx.with(Features::V1_1))] {
        if !profile.features.includes(features) {
            above.push(cpu.to_owned());
        }
    }
    let real = sandbox.env.remove("RUSTC").unwrap_or_else(|| "rustc".into());
    sandbox.set("RUSTC", format!("/tmp/{CRATES}/rustc"));
    sandbox.set("LOONGSMITH_RUSTC", real);
    sandbox.set("LOONGSMITH_RUST_ABOVE", above.join(" "));
    sandbox.set("LOONGSMITH_RUST_FEATURES", &enabled);
    // Build scripts learn of flags from cargo. This variable adds to `build.rustflags`, and `RUSTFLAGS` replaces it.
    let variable = if sandbox.env.contains_key("RUSTFLAGS") { "RUSTFLAGS" } else { "CARGO_BUILD_RUSTFLAGS" };
    let flags = sandbox.env.entry(variable.to_owned()).or_default();
    if !flags.is_empty() {
        flags.push(" ");
    }
    flags.push(format!("-Ctarget-feature={enabled} -Ccode-model=medium"));
    Ok(())
}
