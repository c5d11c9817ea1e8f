//! Which Bazel runs: the toolchain's, a file of the user's, or a conda environment of the user's.

use std::{os::unix::fs::PermissionsExt, path::Path};

use loongsmith_base::{Result, process, tree::Tree};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Mount, View};

use crate::{context::Context, driver::bazel::settings::Settings, paths::inside, unit::Unit};

/// conda's Bazel is unpacked already, and its helpers find their libraries only from where they lie.
pub struct Conda<'a> {
    /// In the sandbox.
    pub dir: String,
    files: &'a Tree,
}

impl<'a> Conda<'a> {
    pub fn of(settings: &Settings, unit: &'a Unit) -> Option<Self> {
        let source = unit.sources.iter().find(|source| Some(&*source.into) == settings.conda.as_deref())?;
        Some(Self {
            dir: inside(&unit.name, &format!("src/{}", &*source.into)),
            files: source.files.as_ref()?,
        })
    }

    fn child_of(&self, dir: &'a str) -> impl Iterator<Item = &'a str> {
        self.files.0.keys().filter_map(move |path| path.strip_prefix(dir).ok()?.iter().next()?.to_str())
    }

    pub fn install_base(&self) -> Option<String> {
        Some(format!("{}/share/bazel/install/{}", self.dir, self.child_of("share/bazel/install").next()?))
    }

    /// From the package's record, `bazel-VERSION-BUILD.json`.
    fn version(&self) -> Option<&'a str> {
        let versions =
            self.child_of("conda-meta").filter_map(|name| name.strip_prefix("bazel-")?.split('-').next());
        versions.into_iter().find(|version| version.starts_with(|first: char| first.is_ascii_digit()))
    }
}

/// What `--version` prints after the name. The tree does not exist yet, so only the file `program` is put there.
fn version_of(context: &Context, unit: &Unit, program: &str) -> Result<String> {
    let (scratch, tree) = (context.cache().scratch()?, inside(&unit.name, "src"));
    let mut sandbox = context.compilers(&unit.packages)?.sandbox(View::Closed);
    if let Ok(path) = Path::new(program).strip_prefix(&tree) {
        for source in &unit.sources {
            let Some(files) = &source.files else { continue };
            let into = Path::new(&*source.into);
            files.filtered(|file| into.join(file) == path).write(&scratch.path().join(into))?;
        }
        fs_err::set_permissions(scratch.path().join(path), PermissionsExt::from_mode(0o755))?;
        sandbox.mounts.push(Mount::read_only(scratch.path(), tree));
    }
    let said = process::capture(&mut sandbox.command([program, "--version"])?, "it does not run here")?;
    let version = said.lines().find_map(|line| line.strip_prefix("bazel "));
    version.map(str::to_owned).ok_or_else(|| Problem::new("it prints no version"))
}

/// Why the Bazel at hand is not the `wanted` version.
pub fn wrong_version(
    context: &Context,
    unit: &Unit,
    conda: Option<Conda>,
    program: &str,
    wanted: &str,
) -> Option<String> {
    let found = match conda {
        Some(conda) => conda
            .version()
            .map(str::to_owned)
            .ok_or_else(|| Problem::new("its conda environment lacks the package `bazel`")),
        None => version_of(context, unit, program),
    };
    let is_wanted = |found: &str| {
        found.strip_prefix(wanted).is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()))
    };
    match found {
        Ok(found) if is_wanted(&found) => None,
        Ok(found) => Some(format!("Bazel is {found}, not {wanted}: name another, or ask for that version")),
        Err(problem) => Some(format!(
            "it needs Bazel {wanted} for the build machine, and not Bazelisk, but {}",
            problem.message
        )),
    }
}
