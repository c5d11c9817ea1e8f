//! Meson with a cross file.

use loongsmith_base::shell;
use loongsmith_toolchain::{Sandbox, TRIPLE, host};

use super::{Context, RELATIVE_RPATH, write_file};
use crate::port::Step;

pub const PACKAGES: &[&str] = &["meson", "ninja-build"];

pub fn command(step: &Step, sandbox: &mut Sandbox, context: &Context) -> Vec<String> {
    let build = step.separate_build_path(context);
    let (file, quoted) = (format!("{build}/loongsmith-cross.ini"), shell::quote(&build));
    // MachineKind installing, Meson removes the rpaths that it added itself, and keeps those of `LDFLAGS`.
    let own =
        sandbox.env.get("LDFLAGS").map(|flags| flags.to_string_lossy().into_owned()).unwrap_or_default();
    sandbox.set("LDFLAGS", format!("{own} -Wl,-rpath,{RELATIVE_RPATH}").trim_start());
    let mut settings = ["--libdir=lib", "--wrap-mode=nodownload"].map(str::to_owned).to_vec();
    // Meson refuses an option that is given in two spellings, and its own default is a debug build.
    if !step.args.iter().any(|argument| argument.contains("buildtype")) {
        settings.extend(["-Doptimization=2", "-Ddebug=false"].map(str::to_owned));
    }
    let mut lines = vec![format!("mkdir -p {quoted}")];
    if !step.host && !host::IS_LOONGARCH {
        lines.push(write_file(&file, &cross_file(sandbox)));
        settings.push(format!("--cross-file={file}"));
    }
    lines.push(format!(r#"meson setup {quoted} --prefix="$PREFIX" {} "$@""#, shell::join(&settings)));
    lines.push(format!("meson compile -C {quoted} -j {} {}", context.jobs, shell::join(&step.targets)));
    step.script(lines, [format!("meson install -C {quoted} --no-rebuild")])
}

fn cross_file(sandbox: &Sandbox) -> Vec<String> {
    let tools =
        [("c", "gcc"), ("cpp", "g++"), ("ar", "gcc-ar"), ("strip", "strip"), ("pkg-config", "pkg-config")];
    let mut lines = vec!["[binaries]".to_owned()];
    lines.extend(tools.map(|(name, tool)| format!("{name} = '{TRIPLE}-{tool}'")));
    lines.extend(sandbox.env.get("RUNNER").map(|runner| format!("exe_wrapper = '{}'", runner.display())));
    let machine = [
        "[host_machine]",
        "system = 'linux'",
        "cpu_family = 'loongarch64'",
        "cpu = 'loongarch64'",
        "endian = 'little'",
    ];
    lines.extend(machine.map(str::to_owned));
    lines
}
