//! Meson with a cross file.

use loongsmith_base::{Result, shell};
use loongsmith_target::System;
use loongsmith_toolchain::{Sandbox, TRIPLE, host};
use serde::Deserialize;

use crate::driver::{
    configured::{RELATIVE_RPATH, Settings, write_file},
    interface::{Driver, StepContext},
};

#[derive(Deserialize)]
#[serde(transparent)]
pub struct Meson(Settings);

impl Driver for Meson {
    fn packages(&self) -> Vec<&'static str> {
        vec!["meson", "ninja-build"]
    }

    fn command(&self, step: &StepContext, sandbox: &mut Sandbox, args: Vec<String>) -> Result<Vec<String>> {
        let build = self.0.separate_build_path(step);
        let (file, quoted) = (format!("{build}/loongsmith-cross.ini"), shell::quote(&build));
        // On installing, Meson removes the rpaths that it added itself, and keeps those of `LDFLAGS`.
        let own =
            sandbox.env.get("LDFLAGS").map(|flags| flags.to_string_lossy().into_owned()).unwrap_or_default();
        sandbox.set("LDFLAGS", format!("{own} -Wl,-rpath,{RELATIVE_RPATH}").trim_start());
        let mut settings = ["--libdir=lib", "--wrap-mode=nodownload"].map(str::to_owned).to_vec();
        // Meson refuses an option that is given in two spellings, and its own default is a debug build.
        if !args.iter().any(|argument| argument.contains("buildtype")) {
            settings.extend(["-Doptimization=2", "-Ddebug=false"].map(str::to_owned));
        }
        let is_chosen = args.iter().any(|argument| argument.replace('-', "_").contains("default_library"));
        if step.unit.platform.system == System::Static && !step.step.host && !is_chosen {
            settings.push("-Ddefault_library=static".to_owned());
        }
        let mut lines = vec![format!("mkdir -p {quoted}")];
        if !step.step.host && !host::IS_LOONGARCH {
            lines.push(write_file(&file, &cross_file(sandbox)));
            settings.push(format!("--cross-file={file}"));
        }
        lines.push(format!(r#"meson setup {quoted} --prefix="$PREFIX" {} "$@""#, shell::join(&settings)));
        lines.push(format!("meson compile -C {quoted} -j {} {}", step.jobs(), shell::join(&self.0.targets)));
        if self.0.installs() {
            lines.push(format!("meson install -C {quoted} --no-rebuild"));
        }
        Ok(step.shell(&lines, args))
    }
}

pub fn cross_file(sandbox: &Sandbox) -> Vec<String> {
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
