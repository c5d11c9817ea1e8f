//! The model as a LoongArch library, which Debian's rustc compiles once from the sources in this program.

use std::path::PathBuf;

use loongsmith_base::{Cache, Result, Sha256, files, process};
use loongsmith_toolchain::{Mount, TRIPLE, Toolchain, ToolchainSpec, View};

pub const NAME: &str = "libgfx803.so";
/// The packages of the Cargo driver, so that the two share a root.
const PACKAGES: [&str; 3] = ["cargo", "rustc", "libstd-rust-dev:loong64"];
const FLAGS: &str = "--edition=2024 --crate-type=cdylib --target=loongarch64-unknown-linux-gnu --cfg=preload --cap-lints=allow \
                     -Copt-level=1 -Ccodegen-units=1 -Cpanic=abort -Cstrip=symbols";

macro_rules! sources {
    ($($path:literal)*) => { &[$((concat!("card/", $path, ".rs"), include_str!(concat!("card/", $path, ".rs")))),*] };
}

const SOURCES: &[(&str, &str)] = sources! {
    "abi" "clock" "dispatch" "fault" "hooks" "launch" "memory" "mod" "system" "wave"
    "driver/buffers" "driver/call" "driver/events" "driver/mod" "driver/packets" "driver/queues"
    "driver/render" "driver/state"
    "isa/access" "isa/control" "isa/data_type" "isa/encoding" "isa/float" "isa/lanes" "isa/lds"
    "isa/mod" "isa/operand" "isa/operation"
    "isa/scalar" "isa/scalar_memory" "isa/scalar_operations" "isa/vector" "isa/vector_memory"
    "isa/vector_operations" "isa/vector_run"
};

/// The directory that holds it.
pub fn build(cache: &Cache) -> Result<PathBuf> {
    let toolchain = Toolchain::open(cache, &ToolchainSpec::Managed, &PACKAGES.map(str::to_owned))?;
    let text: String = SOURCES.iter().map(|(_, text)| *text).collect();
    let key = Sha256::of(format!("{} {FLAGS} {text}", toolchain.id()?.as_str()));
    cache.make_once("machines", key.short(), |dir| {
        let (step, scratch) = (cache.step("gpu model: compile it for LoongArch"), cache.scratch()?);
        files::write(&scratch.path().join("gfx803.rs"), "pub mod card;\n")?;
        SOURCES.iter().try_for_each(|(path, text)| files::write(&scratch.path().join(path), text))?;
        let mut sandbox = toolchain.sandbox(View::Closed);
        sandbox.mounts.push(Mount::writable(scratch.path(), "/loongsmith/gpu"));
        sandbox.dir = Some("/loongsmith/gpu".into());
        let linker = format!(
            "-Clinker={}",
            toolchain.tool("gcc").unwrap_or_else(|| format!("{TRIPLE}-gcc").into()).display()
        );
        let argv = ["rustc", "gfx803.rs", &linker].into_iter().chain(FLAGS.split_whitespace());
        process::capture(&mut sandbox.command(argv)?, "Debian's rustc cannot compile the GPU model")?;
        fs_err::rename(scratch.path().join(NAME), dir.join(NAME))?;
        step.finish();
        Ok(())
    })
}
