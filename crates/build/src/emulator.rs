//! Building the emulator, once for each cache, from the shipped port that has `provides-emulator = true`.

use std::path::PathBuf;

use loongsmith_base::{Cache, Result, Sha256};
use loongsmith_recipe::{Name, Port, PortPath};
use loongsmith_report::Problem;
use loongsmith_target::{Platform, Profile, System};
use loongsmith_toolchain::ToolchainSpec;

use crate::{
    apart::{build_apart, cannot_build},
    context::BuildConfig,
    plan::{Request, plan},
};

const AREA: &str = "emulator";
const PROGRAM: &str = "qemu-loongarch64";

/// The port's name, and its key in the cache. A new loongsmith with the same recipe builds nothing again.
fn identify() -> Result<(Name, Sha256)> {
    let port = Port::shipped()?.into_iter().find(|port| port.recipe.provides_emulator);
    let port = port.ok_or_else(|| Problem::new("no shipped port provides the emulator"))?;
    let files = port.files()?.filtered(|path| !path.starts_with("checks")).checksum();
    Ok((port.recipe.name, Sha256::of(format!("{files} {}", std::env::consts::ARCH))))
}

pub fn is_emulator_built(cache: &Cache) -> Result<bool> {
    Ok(cache.dir().join(AREA).join(identify()?.1.short()).exists())
}

/// Returns the emulator's executable, which is built first if the cache lacks it.
pub fn build_emulator(config: &BuildConfig) -> Result<PathBuf> {
    let (cache, (name, key)) = (&config.cache, identify()?);
    let dir = cache.make_once(AREA, key.short(), |dir| {
        // It runs on this machine, so neither the user's cross toolchain nor the profile has a part in it.
        let config = BuildConfig { toolchain: ToolchainSpec::Managed, sysroot: None, ..config.clone() };
        let platform = Platform { profile: Profile::DEFAULT, system: System::Debian };
        let units =
            plan(&Request { ports: vec![PortPath::argument_for(&name)], settings: Vec::new(), platform })?;
        if !cache.offline {
            cache
                .reporter
                .say("note: the emulator is built once for this cache, which takes about two CPU minutes");
        }
        build_apart(&config, &units[0], |package| {
            fs_err::copy(package.dirs.prefix().join("bin").join(PROGRAM), dir.join(PROGRAM))?;
            Ok(())
        })
    });
    Ok(dir.map_err(|problem| cannot_build("the emulator", problem))?.join(PROGRAM))
}
