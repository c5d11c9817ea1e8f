//! `go build`, offline. Go's compiler knows no profile, so only the C of cgo gets the profile's flags.

mod modules;

use std::path::Path;

use loongsmith_archive::unpack;
use loongsmith_base::{Result, files, shell, tree::Tree};
use loongsmith_recipe::{Layer, Step};
use loongsmith_target::{Platform, System};
use loongsmith_toolchain::{SYSTEM_DIR, Sandbox, Toolchain};
use serde::Deserialize;

use crate::{
    context::Context,
    driver::interface::{Driver, StepContext},
    licences::{Collector, Component},
    paths::inside,
    source::download::Download,
    unit::Unit,
};

/// The directory in the step's `/tmp` that has its modules, laid out as a proxy has them.
const MODULES: &str = "modules";
const TOOLEXEC: &str = "go-toolexec";
pub const NOT_STATIC: &str = "Go's runtime makes its own signal calls, so one file cannot serve both worlds: build once for \
                              `--system glibc-2.36` and once for `--system old-world`";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Go {
    targets: Vec<String>,
}

impl Driver for Go {
    fn packages(&self) -> Vec<&'static str> {
        vec!["golang-go"]
    }

    fn layer(&self, platform: Platform) -> Option<Layer> {
        (platform.system == System::OldWorld).then_some(Layer::Go)
    }

    fn refuse(&self, step: &Step, platform: Platform) -> Option<&'static str> {
        (platform.system == System::Static && !step.host).then_some(NOT_STATIC)
    }

    fn fetch(&self, step: &StepContext) -> Result<Vec<Download>> {
        let (cache, recorded) = (step.context.cache(), &step.unit.pins.downloads);
        modules::fetch(cache, recorded, step.toolchain, &step.dirs().source(), step.step, &self.targets)
            .map(Vec::from_iter)
    }

    fn command(&self, step: &StepContext, sandbox: &mut Sandbox, args: Vec<String>) -> Result<Vec<String>> {
        let temporary = step.dirs().temporary();
        for archive in step.downloads {
            unpack(&archive.path(step.context.cache())?, &archive.name, &temporary.join(MODULES), 0)?;
        }
        files::write_script(&temporary.join(TOOLEXEC), include_str!("toolexec.sh"))?;
        let overlay =
            if step.step.host { None } else { hold_platform(sandbox, step.unit.platform, step.toolchain) };
        sandbox.set("GOPROXY", format!("file:///tmp/{MODULES}"));
        // `go.sum` pins each module, and the sandbox has no network to ask over.
        sandbox.set_all([("GONOPROXY", "none"), ("GOSUMDB", "off"), ("GOTOOLCHAIN", "local")]);
        // A cross build would otherwise leave out, without a word, each file that uses C.
        sandbox.set_default("CGO_ENABLED", "1");
        for name in ["CGO_CFLAGS", "CGO_CXXFLAGS", "CGO_LDFLAGS"] {
            sandbox.set_default(name, "-O2");
        }
        let targets = if self.targets.is_empty() { "./...".to_owned() } else { shell::join(&self.targets) };
        let bin = if step.step.host { "bin/".to_owned() } else { inside(&step.unit.name, "prefix/bin/") };
        // As a variable, these also hold for a check's `go test`.
        let own = sandbox.env.remove("GOFLAGS").unwrap_or_default();
        sandbox.set(
            "GOFLAGS",
            format!("-buildvcs=false -modcacherw {} {}", overlay.unwrap_or_default(), own.display()),
        );
        let line = format!(
            r#"go build -trimpath -toolexec /tmp/{TOOLEXEC} -p {} -o {bin} "$@" {targets}"#,
            step.jobs()
        );
        Ok(step.shell(&[line], args))
    }

    fn collect_licences(
        &self,
        context: &Context,
        _: &Unit,
        downloads: &[Download],
        collector: &mut Collector,
    ) -> Result<()> {
        for archive in downloads.iter().filter(|download| download.is_made_as(modules::ARCHIVE)) {
            let scratch = context.cache().scratch()?;
            unpack(&archive.path(context.cache())?, &archive.name, scratch.path(), 0)?;
            for path in Tree::read(scratch.path(), |_| false)?.0.keys() {
                let Some((name, version)) = modules::module_of(&path.to_string_lossy()) else { continue };
                let what = format!("the module {name} {version}");
                collector.zipped(what, &scratch.path().join(path), Path::new("modules"))?;
                collector.add_component(Component { kind: "golang".into(), name, version, licence: None });
            }
        }
        Ok(())
    }
}

/// Makes Go compile for the target, and returns the flag that the system needs beside that, if it needs one.
pub fn hold_platform(sandbox: &mut Sandbox, platform: Platform, toolchain: &Toolchain) -> Option<String> {
    sandbox.set_all([("GOOS", "linux"), ("GOARCH", "loong64")]);
    let is_old = platform.system == System::OldWorld && toolchain.sysroot().built().is_some();
    is_old.then(|| format!("-overlay={SYSTEM_DIR}/go/overlay.json"))
}
