//! The sandbox in which a port is built: its mounts, its variables, and the files that it is given.

use std::path::Path;

use loongsmith_archive::EPOCH;
use loongsmith_base::{
    Result, files, text,
    tree::{Content, Tree},
};
use loongsmith_machine::Local;
use loongsmith_recipe::Name;
use loongsmith_report::Problem;
use loongsmith_target::Profile;
use loongsmith_toolchain::{
    BuiltSysroot, Mount, SYSTEM_DIR, Sandbox, TRIPLE, Toolchain, View, host, wrappers,
};

use crate::{
    context::Context,
    job::prefix_mounts,
    paths::{TOOLS, inside},
    source::write_with_fixed_times,
    unit::Unit,
    workspace::Workspace,
};

const FLAG_LOG: &str = "/loongsmith/flags.log";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    TargetStep,
    /// `CC` and the rest name the build machine's own compilers.
    HostStep,
    /// Compiling for a check or a probe. It sees the package, read-only, and not the build tree.
    Setup,
}

/// Writes the wrappers into `dir`, to be mounted at [`TOOLS`], and returns the names of the target's.
pub fn write_tools(dir: &Path, toolchain: &Toolchain, profile: &Profile) -> Result<Vec<String>> {
    let target = wrappers::target_scripts(toolchain, profile)?;
    let (host, native) = (wrappers::host_scripts(toolchain)?, wrappers::native_scripts());
    for (side, scripts) in [("target", &target), ("host", &host), ("native", &native)] {
        files::keep_only(&dir.join(side), |name| scripts.contains_key(name))?;
        scripts
            .iter()
            .try_for_each(|(name, script)| files::write_script(&dir.join(side).join(name), script))?;
    }
    Ok(target.into_keys().collect())
}

/// Lets the target's compilers and pkg-config find these ports, and none of the build machine's libraries.
pub fn set_search_paths(sandbox: &mut Sandbox, toolchain: &Toolchain, ports: &[Name]) -> Result<()> {
    let prefixes: Vec<_> = ports.iter().rev().map(|port| inside(port, "prefix")).collect();
    sandbox.set(wrappers::PREFIXES_VARIABLE, prefixes.join(" "));
    sandbox.set("CMAKE_PREFIX_PATH", prefixes.join(":"));
    let (sysroot, multiarch) = (toolchain.sysroot(), format!("usr/lib/{TRIPLE}"));
    let root = sysroot.development_dir();
    let system: &[&str] = if sysroot.is_multiarch() {
        &[&multiarch, "usr/share"]
    } else {
        &[&multiarch, "usr/lib64", "usr/lib", "usr/share"]
    };
    let own = prefixes.iter().flat_map(|prefix| ["lib", "share"].map(|dir| Path::new(prefix).join(dir)));
    let dirs = own.chain(system.iter().map(|dir| root.join(dir))).map(|dir| dir.join("pkgconfig"));
    let search_path = std::env::join_paths(dirs).map_err(|_| {
        Problem::new(format!("a search path cannot hold `{}`, because of its `:`", root.display()))
            .help("move the sysroot to a path without one")
    })?;
    sandbox.set("PKG_CONFIG_LIBDIR", search_path);
    if let Some(dir) = sysroot.explicit_dir() {
        sandbox.set("PKG_CONFIG_SYSROOT_DIR", dir);
    }
    Ok(())
}

/// Writes a port's files for its scripts to use. A shell cannot run a script with CRLF or a BOM, so those go.
pub fn write_port_files(tree: &Tree, dir: &Path) -> Result<()> {
    files::remove(dir)?;
    write_with_fixed_times(tree, dir)?;
    for (path, content) in &tree.0 {
        if matches!(content, Content::File { .. })
            && path.extension().is_some_and(|extension| extension == "sh")
        {
            let (file, bytes) = (dir.join(path), fs_err::read(dir.join(path))?);
            if let Ok(script) = text::strict(&bytes).map(|script| script.replace("\r\n", "\n"))
                && script.len() != bytes.len()
            {
                fs_err::write(file, script)?;
            }
        }
    }
    Ok(())
}

/// The variables that every step has, whatever the toolchain and the machine.
pub fn set_step_variables(sandbox: &mut Sandbox, unit: &Unit, purpose: Purpose, jobs: usize) {
    sandbox.set_all(if purpose == Purpose::HostStep {
        wrappers::host_variables()
    } else {
        wrappers::target_variables()
    });
    sandbox.set_all(unit.variables(jobs));
    sandbox.set("SRC", inside(&unit.name, "src"));
    sandbox.set("SOURCE_DATE_EPOCH", EPOCH.to_string());
}

pub fn open(
    context: &Context,
    unit: &Unit,
    toolchain: &Toolchain,
    machine: Option<&Local>,
    purpose: Purpose,
) -> Result<Sandbox> {
    let (dirs, mut sandbox) = (context.dirs(unit), toolchain.sandbox(View::Closed));
    let (is_step, is_host) = (purpose != Purpose::Setup, purpose == Purpose::HostStep);
    let own = |host, part| Mount { host, inside: inside(&unit.name, part).into(), writable: is_step };
    // First, so that it does not hide a toolchain that lies under the host's /tmp.
    sandbox.mounts.insert(0, Mount::writable(dirs.temporary(), "/tmp"));
    sandbox.mounts.extend([
        own(if is_step { dirs.tree() } else { dirs.check_tree() }, "src"),
        own(dirs.prefix(), "prefix"),
        Mount::read_only(dirs.files(), inside(&unit.name, "port")),
        Mount::read_only(dirs.tools(), TOOLS),
    ]);
    sandbox.mounts.extend(prefix_mounts(&context.workspace, &unit.depends));
    if let Some(name) = unit.state_dir {
        fs_err::create_dir_all(dirs.state())?;
        sandbox.mounts.push(own(dirs.state(), name));
    }
    if is_step {
        sandbox.mounts.push(Mount::writable(dirs.flag_log(), FLAG_LOG));
        sandbox.set(wrappers::FLAG_LOG_VARIABLE, FLAG_LOG);
    }
    if let Some(dir) = context.slots.get() {
        for (at, inside) in wrappers::slot_files(context.config.jobs).into_iter().enumerate() {
            let file = dir.path().join(at.to_string());
            fs_err::OpenOptions::new().create(true).append(true).open(&file)?;
            sandbox.mounts.push(Mount::writable(file, inside));
        }
    }
    if let Some(machine) = machine {
        machine.equip(&mut sandbox);
    }

    let order = if is_host { ["host", "target"] } else { ["target", "host"] };
    let mut path = order.map(|side| format!("{TOOLS}/{side}")).to_vec();
    path.push("/usr/local/bin:/usr/bin:/bin".to_owned());
    // A dependency's programs may be the target's, so they do not hide the system's.
    path.extend(unit.depends.iter().rev().map(|name| inside(name, "prefix/bin")));
    sandbox.set("PATH", path.join(":"));
    // On a LoongArch machine, the host's own tools would load the ports' libraries.
    if !(host::IS_LOONGARCH && is_host) {
        if toolchain.sysroot().built().is_some_and(BuiltSysroot::has_cxx) && is_step {
            sandbox.prepend("LD_LIBRARY_PATH", format!("{SYSTEM_DIR}/lib"));
        }
        for name in unit.after(&unit.depends) {
            sandbox.prepend("LD_LIBRARY_PATH", inside(&name, "prefix/lib"));
        }
    }
    set_step_variables(&mut sandbox, unit, purpose, context.config.jobs);
    if !is_host {
        set_search_paths(&mut sandbox, toolchain, &unit.depends)?;
        sandbox.set(wrappers::LINK_FLAGS_VARIABLE, unit.link_flags.join(" "));
    }
    sandbox.set("CC_FOR_BUILD", format!("{TOOLS}/host/gcc"));
    sandbox.set("CXX_FOR_BUILD", format!("{TOOLS}/host/g++"));
    sandbox.set(wrappers::SLOTS_VARIABLE, context.config.jobs.to_string());
    let dispatch: Vec<_> = unit.run_time_dispatch.iter().map(|pattern| &**pattern).collect();
    sandbox.set(wrappers::DISPATCH_VARIABLE, dispatch.join("\n"));
    Ok(sandbox)
}

/// Rewrites the sandbox's paths in a message as the user's.
pub fn to_host_paths(workspace: &Workspace, unit: &Unit, text: &str) -> String {
    let (dirs, mut text) = (workspace.port(&unit.name), text.to_owned());
    let state = unit.state_dir.map(|name| (name, dirs.state()));
    for (part, host) in [("src", dirs.tree()), ("port", dirs.files())].into_iter().chain(state) {
        text = text.replace(&inside(&unit.name, part), &host.to_string_lossy());
    }
    for name in unit.after(&unit.depends) {
        text = text.replace(&inside(&name, "prefix"), &workspace.port(&name).prefix().to_string_lossy());
    }
    text
}
