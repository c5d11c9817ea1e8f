//! The sandbox of a command in a checkout.

use std::{collections::BTreeMap, ffi::OsString, path::Path};

use loongsmith_base::{Result, Sha256, files};
use loongsmith_machine::{Limit, Local, Machine, Target, run_attached};
use loongsmith_recipe::{Layer, Name};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Mount, Sandbox, Toolchain, View, wrappers};

use crate::{
    checkout::products::Checkout,
    context::Context,
    driver::checkout::{self, Setup},
    fingerprint::checksum_of,
    job::prefix_mounts,
    package::Package,
    paths::{TOOLS, inside},
    sandbox,
};

pub struct Command<'a> {
    pub argv: &'a [OsString],
    /// Debian packages that it needs beside those of its build system.
    pub packages: &'a [String],
    /// The CPU on which the target's programs run.
    pub target: &'a Target,
}

/// Runs the command in the current directory, with these packages on its paths, and returns its status.
pub fn exec(context: &Context, ports: &[Package], command: &Command) -> Result<u8> {
    let (cache, platform, here) = (context.cache(), context.workspace.platform, std::env::current_dir()?);
    let words: Vec<_> = command.argv.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let tools = checkout::tools_for(&words, &here);
    let mut packages = command.packages.to_vec();
    packages.extend(ports.iter().flat_map(|port| port.unit.target_packages.clone()));
    packages.extend(tools.iter().flat_map(|tool| (tool.packages)()).map(str::to_owned));
    let layers = Layer::whole().into_iter().chain(tools.iter().filter_map(|tool| (tool.layer)(platform)));
    let toolchain = context.with_layers(context.compilers(&packages)?, layers)?;
    let machine = Local::for_builds(&context.machine_config(&toolchain, command.target))?;
    for limit in machine.info().limits.iter().filter(|limit| !matches!(limit, Limit::OldWorldUnconfirmed)) {
        context.say(format!("note: {limit}"));
    }

    let names: Vec<_> = ports.iter().map(|port| port.unit.name.clone()).collect();
    let mut sandbox = enter(context, &toolchain, ports, &names)?;
    machine.equip(&mut sandbox);
    if !sandbox.shows(&here) {
        return Err(Problem::new(format!("the toolchain has its own `{}`", here.display()))
            .help("move the checkout out of the system's directories"));
    }
    let libc = context.with_layers(context.compilers(&[])?, Layer::C)?.id()?;
    let id = checksum_of(&(platform, libc, Vec::from_iter(ports.iter().map(|port| port.record.key()))));
    let own_cache =
        cache.make_once("tools", Sha256::of(format!("{id} {:?}", command.target)).short(), |_| Ok(()))?;
    let files = BTreeMap::new();
    let mut setup = Setup {
        sandbox: &mut sandbox,
        toolchain: &toolchain,
        platform,
        ports: &names,
        id: &id,
        cache: &own_cache,
        files,
    };
    tools.iter().try_for_each(|tool| (tool.equip)(&mut setup))?;
    let files = setup.files;
    let scripts =
        (wrappers::target_scripts(&toolchain, platform.profile)?, wrappers::host_scripts(&toolchain)?);
    let dir = cache.make_once(
        "tools",
        checksum_of(&(scripts, wrappers::native_scripts(), &files)).short(),
        |dir| {
            sandbox::write_tools(dir, &toolchain, platform.profile)?;
            let own = dir.join(checkout::DIR);
            Ok(files.iter().try_for_each(|(name, text)| files::write_script(&own.join(name), text))?)
        },
    )?;
    sandbox.mounts.push(Mount::read_only(dir, TOOLS));

    let checkout = Checkout::open(&here, platform, &id, &words, &mut sandbox, &*cache.reporter)?;
    // The command may run for hours. It must not hold up others that only want the same ports.
    if let Some(lock) = &context.lock {
        lock.share()?;
    }
    let start = ["/bin/sh", "-c", include_str!("start.sh"), "exec"].map(OsString::from);
    let status = run_attached(&mut sandbox.command(start.iter().chain(command.argv))?)?;
    checkout.close()?;
    Ok(status)
}

fn enter(context: &Context, toolchain: &Toolchain, ports: &[Package], names: &[Name]) -> Result<Sandbox> {
    let mut sandbox = toolchain.sandbox(View::User);
    sandbox.dir = Some(std::env::current_dir()?);
    sandbox.mounts.extend(prefix_mounts(&context.workspace, names));
    sandbox::set_search_paths(&mut sandbox, toolchain, names)?;
    sandbox.set_all(wrappers::target_variables());
    let link_flags: Vec<_> = ports.iter().flat_map(|port| port.unit.dependents_link_flags.clone()).collect();
    sandbox.set(wrappers::LINK_FLAGS_VARIABLE, link_flags.join(" "));
    sandbox.set(wrappers::COPY_RUNTIME_VARIABLE, "1");
    sandbox.set("CC_FOR_BUILD", format!("{TOOLS}/host/gcc"));
    sandbox.set("CXX_FOR_BUILD", format!("{TOOLS}/host/g++"));
    for name in names {
        sandbox.set(&name.variable("DEP"), inside(name, "prefix"));
        sandbox.prepend("LD_LIBRARY_PATH", inside(name, "prefix/lib"));
        sandbox.prepend("PATH", inside(name, "prefix/bin"));
    }
    // The user's own programs come last, since their cargo or go knows no LoongArch C library.
    if toolchain.root() != Path::new("/") {
        sandbox.prepend("PATH", "/usr/bin:/bin");
        sandbox.trust_host_certificates(None);
    }
    sandbox.prepend("PATH", format!("{TOOLS}/{}/bin:{TOOLS}/native:{TOOLS}/target", checkout::DIR));
    Ok(sandbox)
}
