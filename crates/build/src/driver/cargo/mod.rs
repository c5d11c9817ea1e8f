//! `cargo build`, offline, with the profile's features.

mod config;
mod crates;

use std::path::Path;

use loongsmith_archive::unpack;
use loongsmith_base::{Result, files, tree};
use loongsmith_recipe::Layer;
use loongsmith_report::Problem;
use loongsmith_target::{Feature, Features, Libc, Platform, System};
use loongsmith_toolchain::{SYSTEM_DIR, Sandbox, TRIPLE, Toolchain, wrappers};
use serde::Deserialize;

pub use self::crates::{Lock, fence_cargo_workspace};
use crate::{
    context::Context,
    driver::interface::{Driver, StepContext},
    licences::{Collector, Component},
    paths::TOOLS,
    source::download::Download,
    unit::Unit,
};

/// The directory in the step's `/tmp` that has its crates. cargo finds `vendor` beside its home.
const CRATES: &str = "crates";

/// The features that rustc has to be told of. It has no CPU names for most profiles.
const FEATURES: [Feature; 8] = {
    use Feature::*;
    [Lsx, Lasx, Frecipe, LamBh, Lamcas, Div32, LdSeqSa, Scq]
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cargo {}

impl Driver for Cargo {
    fn packages(&self) -> Vec<&'static str> {
        vec!["cargo", "rustc", "libstd-rust-dev:loong64"]
    }

    /// Debian's standard library is for glibc, and has LSX.
    fn layer(&self, platform: Platform) -> Option<Layer> {
        (platform.system.libc() == Libc::Musl || !platform.profile.features.has(Feature::Lsx))
            .then_some(Layer::Rust)
    }

    fn fetch(&self, step: &StepContext) -> Result<Vec<Download>> {
        fetch(step, step.step.dir.as_ref(), Lock::Exact)
    }

    fn command(&self, step: &StepContext, sandbox: &mut Sandbox, args: Vec<String>) -> Result<Vec<String>> {
        let config = stage(step, sandbox, step.step.dir.as_ref())?;
        let mut argv: Vec<_> =
            ["cargo", "build", "--release", "--locked", "--offline"].map(str::to_owned).into();
        // Named on the command line, the file outranks a mirror in the source's own settings.
        argv.push(format!("--config={config}"));
        if step.unit.platform.system.libc() == Libc::Musl && !step.step.host {
            return Ok(step.shell(&[include_str!("link-target-dir.sh").to_owned()], [argv, args].concat()));
        }
        Ok([argv, args].concat())
    }

    fn collect_licences(
        &self,
        context: &Context,
        _: &Unit,
        downloads: &[Download],
        collector: &mut Collector,
    ) -> Result<()> {
        for archive in downloads.iter().filter(|download| is_crates(download)) {
            let scratch = context.cache().scratch()?;
            unpack(&archive.path(context.cache())?, &archive.name, scratch.path(), 0)?;
            let vendor = walkdir::WalkDir::new(scratch.path().join("vendor")).min_depth(1).max_depth(1);
            for dir in vendor.sort_by_file_name().into_iter().flatten() {
                let manifest = config::read_toml(&dir.path().join("Cargo.toml"))?;
                let field = |key| Some(manifest.get("package")?.get(key)?.as_str()?.to_owned());
                let (name, version) =
                    (field("name").unwrap_or_default(), field("version").unwrap_or_default());
                let into = Path::new("crates").join(dir.file_name());
                collector.package(format!("the crate {name} {version}"), dir.path(), &into)?;
                collector.add_component(Component {
                    kind: "cargo".into(),
                    name,
                    version,
                    licence: field("license"),
                });
            }
        }
        Ok(())
    }
}

/// Fetches the crates of the package in `dir` of the tree.
pub fn fetch(step: &StepContext, dir: &Path, lock: Lock) -> Result<Vec<Download>> {
    let (source, recorded) = (step.dirs().source(), &step.unit.pins.downloads);
    let package = tree::inside(&source, dir)?;
    crates::fetch(step.context.cache(), recorded, step.toolchain, &source, &package, lock).map(Vec::from_iter)
}

pub fn is_crates(download: &Download) -> bool {
    download.is_made_as(crates::ARCHIVE)
}

/// Lets any cargo in the sandbox build the package in `package` of the tree, and returns the file of its settings.
pub fn stage(step: &StepContext, sandbox: &mut Sandbox, package: &Path) -> Result<String> {
    let (dir, tree) = (step.dirs().temporary().join(CRATES), step.dirs().tree());
    for archive in step.downloads.iter().filter(|download| is_crates(download)) {
        unpack(&archive.path(step.context.cache())?, &archive.name, &dir, 0)?;
    }
    files::write(
        &dir.join("home/config.toml"),
        crates::step_config(&dir, &tree, &tree::inside(&tree, package)?)?,
    )?;
    files::write_script(&dir.join("rustc"), rustc_script())?;
    sandbox.set("CARGO_HOME", format!("/tmp/{CRATES}/home"));
    sandbox.set("CARGO_NET_OFFLINE", "true");
    sandbox.set("CARGO_BUILD_JOBS", step.jobs().to_string());
    if !step.step.host {
        hold_platform(sandbox, step.unit.platform, step.toolchain, &format!("/tmp/{CRATES}/rustc"))?;
    }
    Ok(format!("/tmp/{CRATES}/home/config.toml"))
}

pub fn rustc_script() -> String {
    include_str!("rustc.sh").replace("# @SLOTS@\n", wrappers::SLOTS)
}

/// The name of one of cargo's settings for a target.
pub fn target_variable(triple: &str, key: &str) -> String {
    format!("CARGO_TARGET_{}_{key}", triple.to_uppercase().replace('-', "_"))
}

/// cargo takes rustflags from only one of four places. So the choice is left to it, and `rustc.sh` judges the result.
/// `rustc` is where the sandbox has that script.
pub fn hold_platform(
    sandbox: &mut Sandbox,
    platform: Platform,
    toolchain: &Toolchain,
    rustc: &str,
) -> Result<()> {
    let Platform { profile, system } = platform;
    let has_own_std = toolchain.sysroot().built().is_some() && Cargo {}.layer(platform).is_some();
    let triple = match system.libc() {
        Libc::Glibc => "loongarch64-unknown-linux-gnu",
        Libc::Musl => "loongarch64-unknown-linux-musl",
    };
    sandbox.set("CARGO_BUILD_TARGET", triple);
    sandbox.set(&target_variable(triple, "LINKER"), format!("{TRIPLE}-gcc"));
    if let Some(runner) = sandbox.env.get("RUNNER").cloned() {
        sandbox.set(&target_variable(triple, "RUNNER"), runner);
    }
    sandbox.set("HOST_CC", format!("{TOOLS}/host/gcc"));
    sandbox.set("HOST_CXX", format!("{TOOLS}/host/g++"));
    sandbox.set("PKG_CONFIG_ALLOW_CROSS", "1");
    if !profile.features.has(Feature::Lsx) && !has_own_std {
        return Err(Problem::new(format!(
            "Rust's standard library needs LSX, which the profile {} lacks",
            profile.name
        ))
        .help("build for a profile with LSX, or with the managed toolchain for another system than debian"));
    }
    let enabled = FEATURES.into_iter().filter(|&feature| profile.features.has(feature));
    let mut enabled = Vec::from_iter(enabled.map(|feature| format!("+{feature}")));
    // rustc's targets start with these two.
    let lacking = Features::of(&[Feature::Lsx, Feature::Ual]).without(profile.features);
    enabled.extend(lacking.iter().map(|feature| format!("-{feature}")));
    match system {
        System::Static => enabled.push("+crt-static".to_owned()),
        System::Musl => enabled.push("-crt-static".to_owned()),
        _ => {}
    }
    let enabled = enabled.join(",");
    // Documentation tests are compiled by rustdoc, which does not ask `RUSTC`.
    let mut for_rustdoc = format!("-Ctarget-feature={enabled} -Ccode-model=medium");
    if has_own_std {
        sandbox.set("LOONGSMITH_RUST_SYSROOT", format!("{SYSTEM_DIR}/rust"));
        for_rustdoc += &format!(" --sysroot={SYSTEM_DIR}/rust");
    }
    if system.libc() == Libc::Musl {
        for_rustdoc += " -Clink-self-contained=no";
    }
    sandbox.set(&target_variable(triple, "RUSTDOCFLAGS"), for_rustdoc);
    let mut above: Vec<_> =
        Features::ALL.without(profile.features).iter().map(|feature| format!("+{feature}")).collect();
    let lasx = Features::of(&[Feature::Lasx]);
    for (cpu, features) in [("la464", lasx), ("la664", lasx.with(Features::V1_1))] {
        if !profile.features.includes(features) {
            above.push(cpu.to_owned());
        }
    }
    let real = sandbox.env.remove("RUSTC").unwrap_or_else(|| "rustc".into());
    sandbox.set("RUSTC", rustc);
    sandbox.set("LOONGSMITH_RUST_PROFILE", profile.name);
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
