//! What a build sees: the same paths and variables wherever the workspace is, so its outputs do not depend on that.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use loongsmith_base::{Result, files};
use loongsmith_machine::{Job, Local, MOUNT_ROOT, Task};
use loongsmith_report::Problem;
use loongsmith_target::Profile;
use loongsmith_toolchain::{Mount, Sandbox, TRIPLE, Toolchain, View, host, wrappers};

use crate::{Forge, Plan, port::Name, tree::Tree};

pub use loongsmith_archive::EPOCH;

pub const TOOLS: &str = "/loongsmith/tools";
const FLAG_LOG: &str = "/loongsmith/flags.log";

/// Where the sandbox has a port's `src`, `prefix` or `port`.
pub fn inside(port: &str, part: &str) -> String {
    format!("{MOUNT_ROOT}/ports/{port}/{part}")
}

/// Whose compilers `CC` and the rest name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Target,
    Host,
}

/// Writes the wrappers into `dir`, to be mounted at [`TOOLS`], and returns the names of the target's.
pub fn write_tools(dir: &Path, toolchain: &Toolchain, profile: &Profile) -> Result<Vec<String>> {
    let target = wrappers::target_scripts(toolchain, profile)?;
    for (side, scripts) in [("target", &target), ("host", &wrappers::host_scripts(toolchain)?)] {
        files::keep_only(&dir.join(side), |name| scripts.contains_key(name))?;
        scripts
            .iter()
            .try_for_each(|(name, script)| files::write_script(&dir.join(side).join(name), script))?;
    }
    Ok(target.into_keys().collect())
}

/// Lets the target's compilers and pkg-config find these ports, and none of the build machine's libraries.
pub fn search(sandbox: &mut Sandbox, toolchain: &Toolchain, ports: &[Name]) -> Result<()> {
    let prefixes: Vec<_> = ports.iter().rev().map(|port| inside(port, "prefix")).collect();
    sandbox.set(wrappers::PREFIXES_VARIABLE, prefixes.join(" "));
    sandbox.set("CMAKE_PREFIX_PATH", prefixes.join(":"));
    let root = if toolchain.packages().is_some() { PathBuf::from("/") } else { toolchain.target_root()? };
    let multiarch = format!("usr/lib/{TRIPLE}");
    let system = match toolchain.packages() {
        Some(_) => vec![&*multiarch, "usr/share"],
        None => vec![&*multiarch, "usr/lib64", "usr/lib", "usr/share"],
    };
    let own = prefixes.iter().flat_map(|prefix| ["lib", "share"].map(|dir| Path::new(prefix).join(dir)));
    let dirs = own.chain(system.iter().map(|dir| root.join(dir))).map(|dir| dir.join("pkgconfig"));
    let search_path = std::env::join_paths(dirs).map_err(|_| {
        Problem::new(format!("a search path cannot hold `{}`, because of its `:`", root.display()))
            .help("move the sysroot to a path without one")
    })?;
    sandbox.set("PKG_CONFIG_LIBDIR", search_path);
    if let Some(sysroot) = toolchain.sysroot() {
        sandbox.set("PKG_CONFIG_SYSROOT_DIR", sysroot);
    }
    Ok(())
}

/// Shell scripts lose their carriage returns.
pub fn write_port_files(tree: &Tree, dir: &Path) -> Result<()> {
    files::remove(dir)?;
    tree.write(dir)?;
    for path in tree.0.keys().filter(|path| path.extension().is_some_and(|extension| extension == "sh")) {
        let bytes = tree.file(path)?.map(|(bytes, _)| bytes).unwrap_or_default();
        if let Ok(text) = loongsmith_base::text::strict(&bytes).map(|text| text.replace("\r\n", "\n"))
            && text.len() != bytes.len()
        {
            fs_err::write(dir.join(path), text)?;
        }
    }
    Ok(())
}

impl Plan {
    /// The variables that steps and checks share.
    pub fn variables(&self, jobs: usize) -> BTreeMap<String, String> {
        let fixed = [
            ("PREFIX", inside(&self.name, "prefix")),
            ("PORT_DIR", inside(&self.name, "port")),
            ("JOBS", jobs.to_string()),
            ("PROFILE", self.profile.name.to_owned()),
            ("LOONGSMITH_PROFILE_FLAGS", self.profile.flags.join(" ")),
            ("WORLD", self.world.to_string()),
        ];
        let options =
            self.options.iter().chain(&self.local).map(|(name, value)| (name.variable("OPT"), value.clone()));
        let depends = self.depends.iter().map(|name| (name.variable("DEP"), inside(name, "prefix")));
        fixed
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .chain(options)
            .chain(depends)
            .collect()
    }
}

impl Forge {
    pub(crate) fn prefix_mounts(&self, ports: &[Name]) -> Vec<Mount> {
        ports
            .iter()
            .map(|name| Mount::read_only(self.workspace.port(name).prefix(), inside(name, "prefix")))
            .collect()
    }

    /// A job with these built ports on its paths, later ones first. Only those that are `linked` supply libraries.
    pub(crate) fn job(&self, task: Task, ports: &[Name], linked: &[Name]) -> Job {
        let dirs = |ports: &[Name], dir: &str| {
            ports.iter().rev().map(|name| Path::new(&inside(name, "prefix")).join(dir)).collect()
        };
        Job {
            task,
            mounts: self.prefix_mounts(ports),
            env: BTreeMap::new(),
            program_path: dirs(ports, "bin"),
            library_path: dirs(linked, "lib"),
            timeout: None,
        }
    }

    /// Writes the copy of the port's files that the sandbox sees.
    pub(crate) fn copy_port_files(&self, plan: &Plan, tree: &Tree) -> Result<()> {
        write_port_files(tree, &self.workspace.port(&plan.name).files())
    }

    /// The sandbox of a port's steps. After the build, `finished` makes its tree and prefix read-only.
    pub(crate) fn sandbox(
        &self,
        plan: &Plan,
        toolchain: &Toolchain,
        machine: Option<&Local>,
        side: Side,
        finished: bool,
    ) -> Result<Sandbox> {
        let (dirs, mut sandbox) = (self.workspace.port(&plan.name), toolchain.sandbox(View::Closed));
        let own = |host, part| Mount { host, inside: inside(&plan.name, part).into(), writable: !finished };
        // First, so that it does not hide a toolchain that lies under the host's /tmp.
        sandbox.mounts.insert(0, Mount::writable(dirs.temporary(), "/tmp"));
        sandbox.mounts.extend([own(dirs.tree(), "src"), own(dirs.prefix(), "prefix")]);
        sandbox.mounts.extend([
            Mount::read_only(dirs.files(), inside(&plan.name, "port")),
            Mount::read_only(dirs.tools(), TOOLS),
        ]);
        sandbox.mounts.extend(self.prefix_mounts(&plan.depends));
        sandbox.mounts.extend(plan.bazel_mount(&dirs, !finished)?);
        if !finished {
            sandbox.mounts.push(Mount::writable(dirs.flag_log(), FLAG_LOG));
            sandbox.set(wrappers::FLAG_LOG_VARIABLE, FLAG_LOG);
        }
        machine.inspect(|machine| machine.equip(&mut sandbox));

        let order = if side == Side::Host { ["host", "target"] } else { ["target", "host"] };
        let wrappers = order.map(|side| format!("{TOOLS}/{side}"));
        // A dependency's programs may be the target's, so they do not hide the system's.
        let programs = plan.depends.iter().rev().map(|name| inside(name, "prefix/bin"));
        let path: Vec<_> =
            wrappers.into_iter().chain(["/usr/local/bin:/usr/bin:/bin".to_owned()]).chain(programs).collect();
        sandbox.set("PATH", path.join(":"));
        let is_native_target = host::IS_LOONGARCH && side == Side::Host;
        for name in plan.depends.iter().chain([&plan.name]).filter(|_| !is_native_target) {
            sandbox.prepend("LD_LIBRARY_PATH", inside(name, "prefix/lib"));
        }
        let tools =
            if side == Side::Host { wrappers::host_variables() } else { wrappers::target_variables() };
        tools
            .into_iter()
            .chain(plan.variables(self.jobs))
            .for_each(|(name, value)| sandbox.set(&name, value));
        if side == Side::Target {
            search(&mut sandbox, toolchain, &plan.depends)?;
            sandbox.set(wrappers::LINK_FLAGS_VARIABLE, plan.link_flags.join(" "));
        }
        sandbox.set("CC_FOR_BUILD", format!("{TOOLS}/host/gcc"));
        sandbox.set("CXX_FOR_BUILD", format!("{TOOLS}/host/g++"));
        sandbox.set(wrappers::SLOTS_VARIABLE, self.jobs.to_string());
        sandbox.set("SRC", inside(&plan.name, "src"));
        sandbox.set("SOURCE_DATE_EPOCH", EPOCH.to_string());
        let dispatch: Vec<_> = plan.port.recipe.run_time_dispatch.iter().map(|pattern| &**pattern).collect();
        sandbox.set(wrappers::DISPATCH_VARIABLE, dispatch.join("\n"));
        Ok(sandbox)
    }

    /// Rewrites the sandbox's paths in a message as the user's.
    pub(crate) fn outside(&self, plan: &Plan, text: &str) -> String {
        let dirs = self.workspace.port(&plan.name);
        let places = [
            ("src", dirs.tree()),
            ("prefix", dirs.prefix()),
            ("port", dirs.files()),
            ("bazel", dirs.bazel()),
        ];
        places.iter().fold(text.to_owned(), |text, (part, host)| {
            text.replace(&inside(&plan.name, part), &host.to_string_lossy())
        })
    }
}
