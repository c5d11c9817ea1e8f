//! `configure`, `make` and `make install`.

use loongsmith_base::shell;
use loongsmith_toolchain::{Sandbox, TRIPLE, host};

use super::{Context, RELATIVE_RPATH};
use crate::{environment::inside, port::Step};

pub const PACKAGES: &[&str] = &["autoconf", "automake", "autotools-dev", "libtool"];

/// Tarballs from before 2021 have a `config.sub` that refuses the architecture.
const REFRESH: &str = r#"find . -name config.sub -type f | while IFS= read -r sub; do
    sh "$sub" loongarch64-linux-gnu >/dev/null 2>&1 || cp -f /usr/share/misc/config.sub /usr/share/misc/config.guess "${sub%/*}"
done"#;

pub fn command(step: &Step, sandbox: &mut Sandbox, context: &Context) -> Vec<String> {
    // Left unset, they become `-g -O2`, which would undo the profile's `-g0`.
    for name in ["CFLAGS", "CXXFLAGS"] {
        sandbox.env.entry(name.to_owned()).or_insert_with(|| "-O2".into());
    }
    sandbox.env.entry("LD_RUN_PATH".to_owned()).or_insert_with(|| RELATIVE_RPATH.into());
    // libtool writes each folder that is not in this list into the rpath.
    let ports = context.plan.depends.iter().chain([&context.plan.name]);
    let system = ["/lib", "/usr/lib", "/lib64", "/usr/lib64"].map(str::to_owned);
    let known =
        ports.map(|name| inside(name, "prefix/lib")).chain(system).chain([format!("/usr/lib/{TRIPLE}")]);
    sandbox.set("lt_cv_sys_lib_dlsearch_path_spec", known.collect::<Vec<_>>().join(" "));

    let machines = match (step.host, host::IS_LOONGARCH) {
        (true, _) => String::new(),
        (false, true) => format!("--build={TRIPLE} --host={TRIPLE}"),
        (false, false) => format!("--build={}-linux-gnu --host={TRIPLE}", std::env::consts::ARCH),
    };
    let build = shell::quote(&step.build_path(context, "")).to_string();
    let source = if step.build_dir.is_some() { "\"$OLDPWD\"" } else { "." };
    let lines = vec![
        "[ -f configure ] || autoreconf --force --install".to_owned(),
        REFRESH.to_owned(),
        format!("chmod +x configure && mkdir -p {build} && cd {build}"),
        format!(r#"{source}/configure {machines} --prefix="$PREFIX" --libdir="$PREFIX/lib" "$@""#),
        format!("make -j{} {}", context.jobs, shell::join(&step.targets)),
    ];
    // A `.la` file holds the sandbox's paths.
    step.script(lines, ["make install", r#"find "$PREFIX" -name '*.la' -delete"#].map(str::to_owned))
}
