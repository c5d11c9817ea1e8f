//! Which packages a release gets.

use std::{collections::BTreeSet, path::Path};

use loongsmith_base::{Result, Sha256};
use loongsmith_build::{BuildConfig, Context, Package};
use loongsmith_recipe::RelativePath;
use loongsmith_report::Problem;
use loongsmith_target::{self as target, Distribution, System};

use crate::{
    manifest::{Manifest, PackageFormat, PackageRecord},
    package::{
        deb,
        job::{Job, Written, gzip, tar},
        libraries::Libraries,
        oci, payload, rpm,
    },
};

const DIR: &str = "packages";

pub struct Packaging {
    pub formats: BTreeSet<PackageFormat>,
    pub distribution: Option<&'static Distribution>,
    /// By default `/opt/NAME`.
    pub prefix: Option<String>,
    pub maintainer: Option<String>,
}

fn one_line(text: &str) -> String {
    Vec::from_iter(text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()))
        .join(" ")
}

/// In both formats a `~` sorts before the release that it leads to, as `-rc1` means to.
fn version_of(text: &str) -> String {
    let text = text
        .trim()
        .trim_start_matches(['v', 'V'])
        .replace("-rc", "~rc")
        .replace("-alpha", "~alpha")
        .replace("-beta", "~beta");
    let text =
        text.replace(|c: char| !c.is_ascii_alphanumeric() && !".+~".contains(c), ".").replace("..", ".");
    if text.starts_with(|c: char| c.is_ascii_digit()) { text } else { format!("0~{text}") }
}

fn tarball(job: &Job) -> Result<Written> {
    let file = job.dir.join(format!("{}-{}-loongarch64.tar.gz", job.name, job.version));
    tar(&job.root(), &job.dir.join("payload.tar"))?;
    gzip(&job.dir.join("payload.tar"), &file)?;
    Ok(Written {
        file,
        architecture: "loongarch64",
        depends: job.manifest.requires.libraries.iter().cloned().collect(),
    })
}

impl Packaging {
    /// Fails, before anything is built, if the system could not install one of the packages.
    pub fn validate(&self, config: &BuildConfig, system: System) -> Result<()> {
        if let Some(prefix) = &self.prefix {
            let is_plain = prefix.chars().all(|c| c.is_ascii_alphanumeric() || "/-_.+".contains(c));
            let inner =
                prefix.strip_prefix('/').and_then(|inner| RelativePath::try_from(inner.to_owned()).ok());
            if !is_plain
                || inner.is_none_or(|inner| inner.is_empty() || *inner != *prefix[1..].trim_end_matches('/'))
            {
                return Err(Problem::new(format!("`{prefix}` cannot be an install prefix"))
                    .help("give `--prefix` a path such as `/opt/NAME` or `/usr`, of ASCII letters, digits and `-_.+`"));
            }
        }
        for (format, own) in [
            (PackageFormat::Deb, target::PackageFormat::Deb),
            (PackageFormat::Rpm, target::PackageFormat::Rpm),
        ] {
            if let Some(Distribution { title, packages, .. }) = self.distribution
                && self.formats.contains(&format)
                && packages.is_none_or(|(theirs, _)| theirs != own)
            {
                return Err(Problem::new(format!(
                    "{title} is not known to install .{} packages",
                    format.name()
                ))
                .help(format!("choose another `--package`, or name the system with `--system {system}`")));
            }
        }
        if self.formats.contains(&PackageFormat::Oci)
            && system == System::OldWorld
            && config.held_system(system).is_some()
        {
            return Err(Problem::new(
                "an image would carry the stand-in for the old world's C library, which is only for tests",
            )
            .help("build the image for `--system static`, or give a real `--sysroot`"));
        }
        Ok(())
    }

    /// Writes the packages into the release in `dir`. They take the name of the last port that the user named.
    pub(crate) fn write(
        &self,
        context: &Context,
        packages: &[Package],
        manifest: &Manifest,
        dir: &Path,
    ) -> Result<Vec<PackageRecord>> {
        let Some(main) = packages.iter().map(|package| package.unit).rfind(|unit| unit.requested) else {
            return Ok(Vec::new());
        };
        if manifest.artifacts().any(|artifact| Path::new(&artifact.path).starts_with(DIR)) {
            return Err(Problem::failed(format!("a port installs `{DIR}`, where the packages go"))
                .help("install it under another name"));
        }
        // dpkg wants two characters.
        let name = format!("{:0<2}", main.name.to_lowercase().replace('_', "-"));
        let prefix = self
            .prefix
            .as_ref()
            .map_or(format!("/opt/{name}"), |prefix| prefix.trim_end_matches('/').to_owned());
        let summary = Some(one_line(&main.port.recipe.summary)).filter(|summary| !summary.is_empty());
        let (libraries, mut records) = (Libraries::open(context, packages)?, Vec::new());
        fs_err::create_dir(dir.join(DIR))?;
        for &format in &self.formats {
            let scratch = context.cache().scratch()?;
            let job = Job {
                context,
                manifest,
                distribution: self.distribution,
                libraries: &libraries,
                name: &name,
                version: &version_of(&main.version),
                summary: &summary.clone().unwrap_or_else(|| format!("{name} for LoongArch")),
                maintainer: &self
                    .maintainer
                    .as_deref()
                    .map(one_line)
                    .filter(|it| !it.is_empty())
                    .unwrap_or("unknown".to_owned()),
                prefix: &prefix,
                dir: scratch.path(),
            };
            let relocated = payload::write(manifest, dir, &name, &prefix, &job.root())?;
            let Written { file, architecture, depends } = match format {
                PackageFormat::Deb => deb::write(&job),
                PackageFormat::Rpm => rpm::write(&job),
                PackageFormat::Oci => oci::write(&job),
                PackageFormat::Tar => tarball(&job),
            }?;
            let path = format!("{DIR}/{}", file.file_name().unwrap_or_default().display());
            fs_err::copy(&file, dir.join(&path))?;
            let (sha256, architecture) = (Sha256::of_file(&file)?, architecture.to_owned());
            records.push(PackageRecord {
                format,
                path,
                sha256,
                name: name.clone(),
                architecture,
                prefix: prefix.clone(),
                depends,
                relocated,
            });
        }
        Ok(records)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_version_is_one_that_dpkg_and_rpm_take() {
        let versions = ["v1.2-rc1", "1.2-3", "5:8.0_1", "main", "2.5.0.dev0+x"].map(super::version_of);
        assert_eq!(versions, ["1.2~rc1", "1.2.3", "5.8.0.1", "0~main", "2.5.0.dev0+x"]);
    }
}
