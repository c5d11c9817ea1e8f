//! Compilers and binary tools under their usual names, holding one profile.

use std::{collections::BTreeMap, path::Path};

use loongsmith_base::{Result, shell};
use loongsmith_target::{ENABLING_FLAGS, Features, Profile, RELEASE_FLAGS};

use crate::{TRIPLE, Toolchain, host};

/// The compilers' names, each with the program behind it.
const COMPILERS: [(&str, &str); 5] =
    [("gcc", "gcc"), ("cc", "gcc"), ("g++", "g++"), ("c++", "g++"), ("cpp", "cpp")];
const BINARY_TOOLS: [&str; 15] = [
    "addr2line",
    "ar",
    "as",
    "c++filt",
    "gcc-ar",
    "gcc-nm",
    "gcc-ranlib",
    "ld",
    "nm",
    "objcopy",
    "objdump",
    "ranlib",
    "readelf",
    "size",
    "strip",
];
const VARIABLES: [(&str, &str); 10] = [
    ("CC", "gcc"),
    ("CXX", "g++"),
    ("AR", "ar"),
    ("LD", "ld"),
    ("NM", "nm"),
    ("OBJCOPY", "objcopy"),
    ("OBJDUMP", "objdump"),
    ("RANLIB", "ranlib"),
    ("READELF", "readelf"),
    ("STRIP", "strip"),
];

/// Flags that would take a build below its profile, or tune it for another CPU.
const LOWERING: [&str; 6] =
    ["-mno-lsx", "-mno-lasx", "-msimd=none", "-mtune=la*", "-mtune=native", "-mcmodel=normal"];

/// What a compiler's name is run through, such as ccache. It is a path in the sandbox, and may be empty.
pub const LAUNCHER_VARIABLE: &str = "LOONGSMITH_LAUNCHER_PROGRAM";
/// Patterns, one a line, of the source files that may be compiled above the profile.
pub const DISPATCH_VARIABLE: &str = "LOONGSMITH_DISPATCH";
/// A file that gets a line for each compilation, with the code generation flags that the compiler was given.
pub const FLAG_LOG_VARIABLE: &str = "LOONGSMITH_FLAG_LOG";
/// How many compilers may run at once. They queue on files in /tmp, so it is only for a sandbox with its own.
pub const SLOTS_VARIABLE: &str = "LOONGSMITH_SLOTS";

/// Prefixes, separated by spaces, whose headers and libraries are to be found.
pub const PREFIXES_VARIABLE: &str = "LOONGSMITH_PREFIXES";
/// Flags, separated by spaces, to add to each link.
pub const LINK_FLAGS_VARIABLE: &str = "LOONGSMITH_LINK_FLAGS";

/// The logic that all compiler wrappers share.
const TEMPLATE: &str = include_str!("wrapper.sh");
/// What a wrapper does last: wait for its turn. It does not change what is compiled.
const SLOTS: &str = include_str!("slots.sh");

fn compiler_script(real: &str, profile: &Profile) -> String {
    let is_above = |(flag, features): &&(&str, Features)| {
        !profile.features.includes(*features) && !profile.flags.contains(flag)
    };
    let above: Vec<_> = ENABLING_FLAGS.iter().filter(is_above).map(|(flag, _)| *flag).collect();
    let cpu_flags: Vec<_> = ENABLING_FLAGS.iter().map(|(flag, _)| *flag).chain(LOWERING).collect();
    let test = |flags: &[&str]| match flags {
        [] => "false;".to_owned(),
        _ => format!("case $1 in {}) ;; *) false ;; esac;", flags.join(" | ")),
    };
    // An assignment would also change a variable of that name which the build has exported, so they are unset first.
    format!(
        "#!/bin/sh\n\
         unset profile held release above own_march sources undeclared shown choices argument word prefix inputs no_link near_calls code_model\n\
         profile={}\nheld={}\nrelease={}\n\
         is_above() {{ {} }}\nis_cpu_flag() {{ {} }}\n\
         compile() {{\n{SLOTS}exec ${{{LAUNCHER_VARIABLE}:+\"${LAUNCHER_VARIABLE}\"}} {real} \"$@\"\n}}\n\n{}",
        shell::quote(profile.name),
        shell::quote(&profile.flags.join(" ")),
        shell::quote(&RELEASE_FLAGS.join(" ")),
        test(&above),
        test(&cpu_flags),
        TEMPLATE,
    )
}

/// Text that changes whenever the wrappers would treat a compilation for this profile differently.
pub fn behaviour(profile: &Profile) -> String {
    format!("{} {:?}", compiler_script("", profile), target_variables())
}

fn forwarding(program: &Path) -> Result<String> {
    Ok(format!("#!/bin/sh\nexec {} \"$@\"\n", shell::quote(shell::text(program)?)))
}

/// The scripts for the target's tools, by name. On a LoongArch machine `gcc` and `cc` are among them.
pub fn target_scripts(toolchain: &Toolchain, profile: &Profile) -> Result<BTreeMap<String, String>> {
    let mut scripts = BTreeMap::new();
    for (name, program) in COMPILERS {
        let Some(path) = toolchain.tool(program) else { continue };
        let real = shell::join(
            [shell::text(&path)?.to_owned()].into_iter().chain(toolchain.sysroot().compiler_flag()?),
        );
        let script = compiler_script(&real, profile);
        if host::IS_LOONGARCH {
            scripts.insert(name.to_owned(), script.clone());
        }
        // Build systems that know Debian's versioned name must not get round the wrapper by it.
        if let Some(own_name) = path.file_name().and_then(|name| name.to_str()) {
            scripts.insert(own_name.to_owned(), script.clone());
        }
        scripts.insert(format!("{TRIPLE}-{name}"), script);
    }
    for name in BINARY_TOOLS {
        if let Some(path) = toolchain.tool(name) {
            scripts.insert(format!("{TRIPLE}-{name}"), forwarding(&path)?);
        }
    }
    let pkg_config = "#!/bin/sh\nexec pkg-config \"$@\"\n".to_owned();
    scripts.insert(format!("{TRIPLE}-pkg-config"), pkg_config);
    Ok(scripts)
}

/// The scripts for the build machine's compilers, which get no target flags.
pub fn host_scripts(toolchain: &Toolchain) -> Result<BTreeMap<String, String>> {
    let found =
        COMPILERS.into_iter().filter_map(|(name, program)| Some((name, toolchain.host_tool(program)?)));
    let script = |path: &Path| -> Result<String> {
        Ok(format!("#!/bin/sh\n{SLOTS}exec {} \"$@\"\n", shell::quote(shell::text(path)?)))
    };
    found.map(|(name, path)| Ok((name.to_owned(), script(&path)?))).collect()
}

/// The variables by which build systems find the target's tools, once the scripts are on `PATH`.
pub fn target_variables() -> Vec<(String, String)> {
    let tools =
        VARIABLES.into_iter().map(|(variable, tool)| (variable.to_owned(), format!("{TRIPLE}-{tool}")));
    tools.chain([("CROSS_COMPILE".to_owned(), format!("{TRIPLE}-"))]).collect()
}

/// The same variables for building a tool of the build machine.
pub fn host_variables() -> Vec<(String, String)> {
    VARIABLES.into_iter().map(|(variable, tool)| (variable.to_owned(), tool.to_owned())).collect()
}
