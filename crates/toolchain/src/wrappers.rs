//! Compilers and binary tools under their usual names, holding one profile.

use std::{collections::BTreeMap, path::Path};

use loongsmith_base::{Result, shell};
use loongsmith_target::{ENABLING_FLAGS, Features, Profile, RELEASE_FLAGS};

use crate::{
    host,
    toolchain::{TRIPLE, Toolchain},
};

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

/// If set, a link that needs a library of the compiler's runtime puts a copy beside its output.
pub const COPY_RUNTIME_VARIABLE: &str = "LOONGSMITH_COPY_RUNTIME";

/// A compiler wrapper, with `@NAME@` where its values go.
const TEMPLATE: &str = include_str!("scripts/wrapper.sh");
/// What a wrapper does last: wait for its turn. It does not change what is compiled.
pub const SLOTS: &str = include_str!("scripts/slots.sh");

fn compiler_script(real: &str, profile: &Profile, system: &str) -> String {
    let is_above = |(flag, features): &&(&str, Features)| {
        !profile.features.includes(*features) && !profile.flags.contains(flag)
    };
    let above: Vec<_> = ENABLING_FLAGS.iter().filter(is_above).map(|(flag, _)| *flag).collect();
    let cpu_flags: Vec<_> = ENABLING_FLAGS.iter().map(|(flag, _)| *flag).chain(LOWERING).collect();
    let pattern = |flags: &[&str]| if flags.is_empty() { "''".to_owned() } else { flags.join(" | ") };
    TEMPLATE
        .replace("@PROFILE@", &shell::quote(profile.name))
        .replace("@PROFILE_FLAGS@", &shell::quote(&profile.flags.join(" ")))
        .replace("@RELEASE_FLAGS@", &shell::quote(&RELEASE_FLAGS.join(" ")))
        .replace("@FLAGS_ABOVE@", &pattern(&above))
        .replace("@CPU_FLAGS@", &pattern(&cpu_flags))
        .replace("    # @SLOTS@\n", SLOTS)
        .replace("# @SYSTEM@\n", system)
        .replace("@COMPILER@", real)
}

/// Text that changes whenever the wrappers would treat a compilation for this profile differently.
pub fn behaviour(profile: &Profile) -> String {
    format!("{} {:?}", compiler_script("", profile, ""), target_variables())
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
        let system = toolchain.sysroot().built().map(|built| built.wrapper_part(program == "g++"));
        let script = compiler_script(&real, profile, &system.unwrap_or_default());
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

/// Scripts with which a build takes the build machine for the target: `gcc`, `ar` and the rest, and `uname`.
pub fn native_scripts() -> BTreeMap<String, String> {
    let names = COMPILERS.into_iter().map(|(name, _)| name).chain(BINARY_TOOLS);
    let mut scripts = BTreeMap::new();
    if !host::IS_LOONGARCH {
        scripts
            .extend(names.map(|name| (name.to_owned(), format!("#!/bin/sh\nexec {TRIPLE}-{name} \"$@\"\n"))));
        scripts.insert("uname".to_owned(), include_str!("scripts/uname.sh").to_owned());
        scripts.insert("arch".to_owned(), "#!/bin/sh\necho loongarch64\n".to_owned());
    }
    scripts
}

/// The files in a sandbox on which `jobs` compilers queue. Builds that share them share the jobs.
pub fn slot_files(jobs: usize) -> Vec<String> {
    let names = (1..=jobs).map(|slot| format!("slot-{slot}")).chain(["queue".to_owned()]);
    names.map(|name| format!("/tmp/.loongsmith-{name}")).collect()
}

/// The scripts for the build machine's compilers, which get no target flags.
pub fn host_scripts(toolchain: &Toolchain) -> Result<BTreeMap<String, String>> {
    let found =
        COMPILERS.into_iter().filter_map(|(name, program)| Some((name, toolchain.host_tool(program)?)));
    // GCC finds its assembler and linker on `PATH`, where those of `native_scripts` may come first.
    let own_tools = r#"case $PATH in */native:*) PATH=/usr/bin:$PATH ;; esac"#;
    let script = |path: &Path| -> Result<String> {
        Ok(format!("#!/bin/sh\n{own_tools}\n{SLOTS}exec {} \"$@\"\n", shell::quote(shell::text(path)?)))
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

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// Runs a wrapper around `compiler`, with `exported` in its environment.
    fn wrap(compiler: &str, arguments: &str, exported: &[&str]) -> Option<String> {
        let script = compiler_script(compiler, Profile::named("la464-lsx").unwrap(), "");
        let mut command = Command::new("/bin/sh");
        command.env_clear().envs(exported.iter().map(|name| (name, "the build's")));
        let output = command.args(["-c", &script, "gcc"]).args(arguments.split(' ')).output().unwrap();
        output.status.success().then(|| String::from_utf8(output.stdout).unwrap())
    }

    #[test]
    fn the_profiles_flags_come_last_and_a_flag_above_it_is_refused() {
        let passed = wrap("echo", "-mno-lsx -O3 -c a.c", &[]).unwrap();
        assert!(passed.ends_with(" -O3 -c a.c -march=la464 -mtune=la464 -mlsx -mno-lasx\n"), "{passed}");
        assert!(!passed.contains("-mno-lsx"));
        assert_eq!(wrap("echo", "-mlasx -c a.c", &[]), None);
    }

    #[test]
    fn no_variable_of_the_wrapper_reaches_the_compiler_under_an_exported_name() {
        let is_name = |word: &&str| word.starts_with(|c: char| c.is_ascii_lowercase());
        let names: Vec<_> =
            TEMPLATE.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(is_name).collect();
        let seen = wrap("/bin/sh -c /usr/bin/env", "-mno-lsx -mcmodel=normal -c a.c", &names).unwrap();
        assert!(seen.contains("compile=the build's"));
        let changed: Vec<_> =
            seen.lines().filter(is_name).filter(|line| !line.ends_with("=the build's")).collect();
        assert_eq!(changed, [""; 0]);
    }
}
