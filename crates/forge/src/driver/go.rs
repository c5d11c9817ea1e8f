//! `go build`, offline. Go's compiler knows no profile, so only the C of cgo gets the profile's flags.

use loongsmith_toolchain::Sandbox;

use super::Context;
use crate::{environment::inside, port::Step};

pub const PACKAGES: &[&str] = &["golang-go"];
/// Where a `go` step finds its modules, laid out as a proxy has them.
pub const MODULES: &str = "/tmp/modules";

pub fn command(step: &Step, sandbox: &mut Sandbox, context: &Context) -> Vec<String> {
    if !step.host {
        sandbox.set("GOOS", "linux");
        sandbox.set("GOARCH", "loong64");
    }
    sandbox.set("GOPROXY", format!("file://{MODULES}"));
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
    let folder = if step.host { "bin/".to_owned() } else { inside(&context.plan.name, "prefix/bin/") };
    let line = format!(
        r#"go build -trimpath -buildvcs=false -modcacherw -p {} -o {folder} "$@" {targets}"#,
        context.jobs
    );
    step.script(vec![line], [])
}
