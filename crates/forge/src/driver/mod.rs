//! What each driver runs for a step. A driver with more to say than one line has a file of its own.

mod autotools;
pub mod bazel;
pub mod cargo;
mod cmake;
pub mod go;
mod meson;
mod wheel;

use loongsmith_base::{Result, shell};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Sandbox, Toolchain};

pub use self::wheel::need_binfmt;
use crate::{
    Plan, environment,
    port::{Driver, Name, Step},
};

/// The rpath with which installed programs and libraries find their own, wherever the release is put.
const RELATIVE_RPATH: &str = "$ORIGIN/../lib";

/// The build that a step is part of.
pub struct Context<'a> {
    pub plan: &'a Plan,
    pub toolchain: &'a Toolchain,
    pub jobs: usize,
    /// The dependency that is a Python, if one is.
    pub interpreter: Option<&'a Name>,
}

impl Driver {
    /// The Debian packages that it adds to the toolchain.
    pub(crate) fn packages(self) -> &'static [&'static str] {
        match self {
            Self::Make | Self::Script => &[],
            Self::Autotools => autotools::PACKAGES,
            Self::Bazel => bazel::PACKAGES,
            Self::Cargo => cargo::PACKAGES,
            Self::Cmake => cmake::PACKAGES,
            Self::Go => go::PACKAGES,
            Self::Meson => meson::PACKAGES,
            Self::Wheel => &*wheel::PACKAGES,
        }
    }

    /// Whether it configures, builds and installs, and so takes `build-dir`, `targets` and `install`.
    pub(crate) fn configures(self) -> bool {
        matches!(self, Self::Autotools | Self::Cmake | Self::Meson)
    }
}

impl Step {
    /// How progress and logs name it.
    pub(crate) fn title(&self) -> String {
        let driver = format!("{:?}", self.driver).to_lowercase();
        match &self.name {
            Some(name) => name.to_string(),
            None if self.dir.is_empty() => driver,
            None => format!("{driver} in {}", self.dir),
        }
    }

    pub(crate) fn set_variables(&self, sandbox: &mut Sandbox) -> Result<()> {
        let before = sandbox.clone();
        for (name, value) in &self.env {
            sandbox.set(name, expand(&value.0, &before)?);
        }
        Ok(())
    }

    /// Adds the step's variables to the sandbox, and returns its command.
    pub(crate) fn command(&self, sandbox: &mut Sandbox, context: &Context) -> Result<Vec<String>> {
        self.set_variables(sandbox)?;
        let arguments =
            self.args.iter().map(|argument| expand(argument, sandbox)).collect::<Result<Vec<_>>>()?;
        let mut words: Vec<String> = match self.driver {
            Driver::Script => {
                vec!["sh".into(), "-euc".into(), self.run.as_deref().unwrap_or_default().into()]
            }
            Driver::Make => vec!["make".into(), format!("-j{}", context.jobs)],
            Driver::Autotools => autotools::command(self, sandbox, context),
            Driver::Bazel => return bazel::command(self, sandbox, context),
            Driver::Cargo => cargo::command(self, sandbox, context)?,
            Driver::Cmake => cmake::command(self, sandbox, context)?,
            Driver::Go => go::command(self, sandbox, context),
            Driver::Meson => meson::command(self, sandbox, context),
            Driver::Wheel => wheel::command(self, sandbox, context)?,
        };
        words.extend(arguments);
        Ok(words)
    }

    /// The path of its `build-dir` in the sandbox, or of `default` in its `dir`.
    fn build_path(&self, context: &Context, default: &str) -> String {
        let tree = environment::inside(&context.plan.name, "src");
        let parts = match &self.build_dir {
            Some(dir) => vec![&*tree, dir],
            None => vec![&*tree, &self.dir, default],
        };
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
    }

    /// A folder for a build system that must build outside the sources. A host step must not find the target's cache.
    fn separate_build_path(&self, context: &Context) -> String {
        self.build_path(context, if self.host { "_build-host" } else { "_build" })
    }

    /// Runs these lines, and `install` unless the step leaves that out. The step's `args` are `"$@"`.
    fn script(&self, mut lines: Vec<String>, install: impl IntoIterator<Item = String>) -> Vec<String> {
        lines.extend(install.into_iter().filter(|_| self.install.unwrap_or(true)));
        vec!["sh".into(), "-euc".into(), lines.join("\n"), self.title()]
    }
}

/// The line of a script that writes a file.
fn write_file(path: &str, lines: &[String]) -> String {
    format!("printf '%s\\n' {} >{}", shell::join(lines), shell::quote(path))
}

/// Replaces each `${NAME}`; `$${` stands for a plain `${`.
fn expand(text: &str, sandbox: &Sandbox) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            expanded += &format!("{before}${{");
            rest = after;
            continue;
        }
        let (name, after) = after.split_once('}').unwrap_or((after, ""));
        let value = sandbox.env.get(name).ok_or_else(|| {
            let near = loongsmith_report::closest(name, sandbox.env.keys().map(String::as_str));
            Problem::new(format!("`{text}` in port.toml uses the unknown variable `{name}`")).help(
                near.map_or_else(
                    || "write `$${` for a plain `${`".to_owned(),
                    |near| format!("did you mean `{near}`?"),
                ),
            )
        })?;
        expanded += &format!("{before}{}", value.to_string_lossy());
        rest = after;
    }
    Ok(expanded + rest)
}
