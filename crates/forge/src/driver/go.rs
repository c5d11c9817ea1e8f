//! `go build`, offline. Go's compiler knows no profile, so only the C of cgo gets the profile's flags.

use std::path::Path;

use loongsmith_base::{Result, files};
use loongsmith_toolchain::Sandbox;

use super::Context;
use crate::{archive, environment::inside, fetch::modules, port::Step, workspace::PortDirs};

pub const PACKAGES: &[&str] = &["golang-go"];
/// The directory in the step's `/tmp` that has its modules, laid out as a proxy has them.
const MODULES: &str = "modules";
const TOOLEXEC: &str = "go-toolexec";

/// Fills the step's `/tmp`, given the archive of its modules.
pub fn stage(dirs: &PortDirs, locked: Option<&Path>) -> Result<()> {
    if let Some(file) = locked {
        archive::unpack(file, modules::ARCHIVE, &dirs.temporary().join(MODULES), 0)?;
    }
    Ok(files::write_script(&dirs.temporary().join(TOOLEXEC), include_str!("go-toolexec.sh"))?)
}

pub fn command(step: &Step, sandbox: &mut Sandbox, context: &Context) -> Vec<String> {
    if !step.host {
        sandbox.set("GOOS", "linux");
        sandbox.set("GOARCH", "loong64");
    }
    sandbox.set("GOPROXY", format!("file:///tmp/{MODULES}"));
    sandbox.set("GONOPROXY", "none");
    // `go.sum` pins each module, and the sandbox has no network to ask over.
    sandbox.set("GOSUMDB", "off");
    sandbox.set("GOTOOLCHAIN", "local");
    // A cross build would otherwise leave out, without a word, each file that uses C.
    for (name, value) in
        [("CGO_ENABLED", "1"), ("CGO_CFLAGS", "-O2"), ("CGO_CXXFLAGS", "-O2"), ("CGO_LDFLAGS", "-O2")]
    {
        sandbox.env.entry(name.to_owned()).or_insert_with(|| value.into());
    }
    let targets = if step.targets.is_empty() {
        "./...".to_owned()
    } else {
        loongsmith_base::shell::join(&step.targets)
    };
    let bin = if step.host { "bin/".to_owned() } else { inside(&context.plan.name, "prefix/bin/") };
    let line = format!(
        r#"go build -trimpath -buildvcs=false -modcacherw -toolexec /tmp/{TOOLEXEC} -p {} -o {bin} "$@" {targets}"#,
        context.jobs
    );
    step.script(vec![line], [])
}
