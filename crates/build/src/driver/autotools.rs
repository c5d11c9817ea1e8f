//! `configure`, `make` and `make install`.

use loongsmith_base::{Result, shell};
use loongsmith_target::System;
use loongsmith_toolchain::{Sandbox, TRIPLE, host};
use serde::Deserialize;

use crate::{
    driver::{
        configured::{RELATIVE_RPATH, Settings},
        interface::{Driver, StepContext},
    },
    paths::inside,
};

#[derive(Deserialize)]
#[serde(transparent)]
pub struct Autotools(Settings);

impl Driver for Autotools {
    fn packages(&self) -> Vec<&'static str> {
        vec!["autoconf", "automake", "autotools-dev", "libtool"]
    }

    fn command(&self, step: &StepContext, sandbox: &mut Sandbox, args: Vec<String>) -> Result<Vec<String>> {
        let (settings, unit) = (&self.0, step.unit);
        // Left unset, they become `-g -O2`, which would undo the profile's `-g0`.
        sandbox.set_default("CFLAGS", "-O2");
        sandbox.set_default("CXXFLAGS", "-O2");
        sandbox.set_default("LD_RUN_PATH", RELATIVE_RPATH);
        // libtool writes each directory that is not in this list into the rpath.
        let ports: Vec<_> = unit.after(&unit.depends).iter().map(|name| inside(name, "prefix/lib")).collect();
        let known = format!("{} /lib /usr/lib /lib64 /usr/lib64 /usr/lib/{TRIPLE}", ports.join(" "));
        sandbox.set("lt_cv_sys_lib_dlsearch_path_spec", known);

        let machines = if step.step.host {
            String::new()
        } else if host::IS_LOONGARCH {
            format!("--build={TRIPLE} --host={TRIPLE}")
        } else {
            format!("--build={}-linux-gnu --host={}", std::env::consts::ARCH, unit.platform.system.triple())
        };
        let is_static = unit.platform.system == System::Static && !step.step.host;
        let machines = if is_static { machines + " --disable-shared --enable-static" } else { machines };
        let build = shell::quote(&settings.build_path(step, ""));
        let source = if settings.build_dir.is_some() { "\"$OLDPWD\"" } else { "." };
        let mut lines = vec![
            "[ -f configure ] || autoreconf --force --install".to_owned(),
            include_str!("refresh-config-sub.sh").to_owned(),
            format!("chmod +x configure && mkdir -p {build} && cd {build}"),
            format!(r#"{source}/configure {machines} --prefix="$PREFIX" --libdir="$PREFIX/lib" "$@""#),
            format!("make -j{} {}", step.jobs(), shell::join(&settings.targets)),
        ];
        if settings.installs() {
            // A `.la` file holds the sandbox's paths.
            lines.extend(["make install", r#"find "$PREFIX" -name '*.la' -delete"#].map(str::to_owned));
        }
        Ok(step.shell(&lines, args))
    }
}
