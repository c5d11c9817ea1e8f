//! `cargo build`, offline, with the profile's features.

use loongsmith_base::Result;
use loongsmith_report::Problem;
use loongsmith_target::Feature;
use loongsmith_toolchain::{Sandbox, TRIPLE};

use super::Context;
use crate::{environment::TOOLS, port::Step};

pub const PACKAGES: &[&str] = &["cargo", "rustc", "libstd-rust-dev:loong64"];
const RUST_TARGET: &str = "loongarch64-unknown-linux-gnu";
/// Where a `cargo` step finds its crates.
pub const CRATES: &str = "/tmp/crates";

pub fn command(step: &Step, sandbox: &mut Sandbox, context: &Context) -> Result<Vec<String>> {
    let (profile, jobs) = (context.plan.profile, context.jobs);
    let mut words: Vec<_> =
        ["cargo", "build", "--release", "--locked", "--offline"].map(str::to_owned).into();
    words.push(format!("--jobs={jobs}"));
    // cargo reads `config.toml` in its home, and finds `vendor` beside that.
    sandbox.set("CARGO_HOME", format!("{CRATES}/home"));
    if step.host {
        return Ok(words);
    }
    if !profile.features.has(Feature::Lsx) {
        return Err(Problem::new(format!(
            "Rust's standard library needs LSX, which the profile {} lacks",
            profile.name
        ))
        .help("build for a profile with LSX"));
    }
    let own = sandbox.env.remove("RUSTFLAGS").unwrap_or_default().to_string_lossy().into_owned();
    if own.contains("target-cpu") || own.contains("target-feature") {
        return Err(Problem::new(format!(
            "`RUSTFLAGS={own}` chooses a CPU, but this build is for the profile {}",
            profile.name
        ))
        .help("remove `target-cpu` and `target-feature`: the profile's features are passed for you"));
    }
    // rustc has no CPU names for most profiles. It warns of the v1.1 features that it still calls unstable.
    let named = [
        Feature::Lsx,
        Feature::Lasx,
        Feature::Frecipe,
        Feature::LamBh,
        Feature::Lamcas,
        Feature::Div32,
        Feature::LdSeqSa,
        Feature::Scq,
    ];
    let features: Vec<_> = named
        .into_iter()
        .filter(|&feature| profile.features.has(feature))
        .map(|feature| format!("+{feature}"))
        .collect();
    let held = [format!("-Ctarget-feature={}", features.join(",")), "-Ccode-model=medium".to_owned()];
    // This outranks any flags in the source's own settings.
    sandbox.set(
        "CARGO_ENCODED_RUSTFLAGS",
        own.split_whitespace().map(str::to_owned).chain(held).collect::<Vec<_>>().join("\x1f"),
    );
    sandbox.set(
        &format!("CARGO_TARGET_{}_LINKER", RUST_TARGET.to_uppercase().replace('-', "_")),
        format!("{TRIPLE}-gcc"),
    );
    sandbox.set("HOST_CC", format!("{TOOLS}/host/gcc"));
    sandbox.set("HOST_CXX", format!("{TOOLS}/host/g++"));
    sandbox.set("PKG_CONFIG_ALLOW_CROSS", "1");
    words.push(format!("--target={RUST_TARGET}"));
    Ok(words)
}
