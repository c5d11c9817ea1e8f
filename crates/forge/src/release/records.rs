//! What a release keeps about one port.

use std::path::{Path, PathBuf};

use loongsmith_base::{Result, Sha256, files, redact};
use loongsmith_report::Problem;

use super::{
    licences::Gatherer,
    manifest::{PORTS, PatchRecord, PortRecord},
    sbom::Crate,
};
use crate::{
    Built, Forge, Plan, archive,
    fetch::{Download, crates, modules},
    history::History,
    port::{Origin, RECIPE, holds_credentials},
    secrets_of, testing,
    tree::Tree,
};

impl Plan {
    /// Whether the source at this place is the port's own folder, so that the port's files are all of the source.
    fn is_own_folder(&self, at: usize) -> bool {
        let base = self.port.base();
        let Origin::Folder { path, .. } = &self.sources[at].origin else { return false };
        base.join(path.replace('\\', "/")).canonicalize().is_ok_and(|folder| folder == base)
    }

    /// The port's files without any local source, which may be private, and goes into a release only on request.
    fn shown_files(&self) -> Tree {
        let own: Vec<_> = self.folders.iter().filter(|(at, _)| self.is_own_folder(**at)).collect();
        let in_source = |path: &Path| own.iter().any(|(_, folder)| folder.0.contains_key(path));
        self.files.filtered(|path| path.as_os_str().eq_ignore_ascii_case(RECIPE) || !in_source(path))
    }
}

/// Writes the port's files without the passwords and tokens in them.
fn write_port_files(plan: &Plan, dir: &Path) -> Result<()> {
    let (shown, recipe) = (plan.shown_files(), &plan.port.recipe);
    shown.write(dir)?;
    for path in shown.0.keys() {
        if holds_credentials(path) && !recipe.files.iter().any(|pattern| pattern.matches(path)) {
            return Err(Problem::failed(format!(
                "{} reads `{}`, which may hold passwords and would be published with its records",
                plan.name,
                path.display()
            ))
            .help(
                "pass secrets in a `local` option; if the file holds none, name it in `files` in port.toml",
            ));
        }
        // A patch is known by its checksum.
        let is_patch =
            recipe.patches.iter().any(|patch| patch.get_ref().file.as_deref().map(Path::new) == Some(path));
        let Some(text) = shown.file(path)?.and_then(|(bytes, _)| String::from_utf8(bytes).ok()) else {
            continue;
        };
        let mut secrets = secrets_of([plan]);
        secrets.add_urls(&text);
        let mut public = secrets.hide(&text);
        if path.as_os_str().eq_ignore_ascii_case(RECIPE) {
            // These URLs only say where things are, so hiding all that might be a token changes no build.
            for location in plan.port.locations() {
                public = public.replace(&secrets.hide(&location), &redact::text(&location));
            }
        }
        if public != text && !is_patch {
            fs_err::write(dir.join(path), public)?;
        }
    }
    Ok(())
}

impl Forge {
    /// Writes the port's folder and patches into `release`, and describes the port.
    pub(super) fn record(&self, plan: &Plan, built: &Built, release: &Path) -> Result<PortRecord> {
        let history = History::of(&self.cache, &self.workspace, plan, built);
        let (removed_checks, results) = (testing::refuse_failures(plan, &history)?, history.completed());
        let has_passed = |name: &String| {
            results.iter().any(|result| result.name == *name && result.is_pass_for(plan.profile))
        };
        let not_checked = plan
            .port
            .recipe
            .checks
            .iter()
            .map(|check| check.get_ref().name.to_string())
            .filter(|name| !has_passed(name))
            .collect();

        let secrets = secrets_of([plan]);
        let hide = |text: &str| redact::text(&secrets.hide(text));
        write_port_files(plan, &release.join(PORTS).join(&plan.name))?;
        let mut patches = Vec::new();
        for (at, (name, sha256)) in built.made.patches.iter().enumerate() {
            let file = format!(
                "records/patches/{}/{:02}-{}",
                plan.name,
                at + 1,
                name.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-')
            );
            files::write(
                &release.join(&file),
                fs_err::read(self.workspace.port(&plan.name).patches().join(sha256.as_str()))?,
            )?;
            patches.push(PatchRecord { name: name.clone(), sha256: sha256.clone(), file });
        }
        let keep = |(at, folder): (&usize, &Tree)| {
            let (name, pin) =
                (format!("{}-source-{at}.tar", plan.name), format!("folder {}", folder.digest()));
            Ok((
                *at,
                Download::made(&self.cache, &[], &name, &pin, |file| folder.pack(file))
                    .map(|made| Download { name, ..made })?,
            ))
        };
        Ok(PortRecord {
            name: plan.name.clone(),
            version: plan.version.clone(),
            licence: plan.port.recipe.licence.to_string(),
            requested: plan.requested,
            build_only: plan.build_only,
            depends: plan.depends.clone(),
            options: plan.options.iter().map(|(name, value)| (name.clone(), hide(value))).collect(),
            hash: built.key(),
            sources: plan.sources.iter().map(|source| serde_json::json!(source)).collect(),
            patches,
            downloads: built.made.downloads.clone(),
            folders: plan.folders.iter().map(keep).collect::<Result<_>>()?,
            own_folder: plan.folders.keys().copied().find(|at| plan.is_own_folder(*at)),
            compiler: built.made.compiler.clone(),
            packages: built.made.packages.clone(),
            launchers: built.made.launchers.clone(),
            remotes: built.made.remotes.clone(),
            changed_sources: built.made.changed_sources.clone(),
            supplied_elsewhere: plan.port.recipe.supplied_elsewhere.clone(),
            absent_extensions: plan.steps.iter().flat_map(|step| step.absent.clone()).collect(),
            flags: plan.flags.iter().map(ToString::to_string).collect(),
            flags_passed: built
                .made
                .flags_passed
                .iter()
                .map(|(flags, count)| (hide(flags), *count))
                .collect(),
            artifacts: built.made.artifacts.clone(),
            audit: built.audit.clone(),
            checks: results,
            removed_checks,
            not_checked,
        })
    }

    /// Gathers the port's licence texts, and returns its crates and modules.
    pub(super) fn gather(&self, plan: &Plan, built: &Built, gatherer: &mut Gatherer) -> Result<Vec<Crate>> {
        // A port with no source is made of its own files, which `record` has written.
        let own = gatherer.release.join(PORTS).join(&plan.name);
        gatherer.sources(
            plan,
            &if plan.sources.is_empty() { own } else { self.workspace.port(&plan.name).source() },
        )?;
        if !built.audit.files.is_empty() {
            gatherer.toolchain(&self.toolchain(plan, &[])?)?;
        }
        for dir in crate::driver::bazel::repositories(plan, &self.workspace.port(&plan.name)) {
            gatherer.repository(plan, &dir)?;
        }
        let mut all = Vec::new();
        for download in built.made.downloads.iter().filter(|download| {
            [crates::ARCHIVE, modules::ARCHIVE].contains(&&*download.name) && download.made_from.is_some()
        }) {
            let scratch = self.cache.scratch()?;
            archive::unpack(
                &self.stored(&download.sha256, &download.name)?,
                &download.name,
                scratch.path(),
                0,
            )?;
            let port = plan.name.to_string();
            if download.name == modules::ARCHIVE {
                for path in Tree::read(scratch.path(), |_| false)?.0.keys() {
                    let Some((name, version)) = modules::module_of(&path.to_string_lossy()) else { continue };
                    let what = format!("the module {name} {version}");
                    gatherer.zipped(what, &scratch.path().join(path), Path::new("modules"))?;
                    all.push(Crate { kind: "golang", port: port.clone(), name, version, licence: None });
                }
                continue;
            }
            let mut dirs: Vec<_> = fs_err::read_dir(scratch.path().join("vendor"))?
                .flatten()
                .map(|entry| entry.path())
                .collect();
            dirs.sort();
            for dir in dirs {
                let settings: toml::Table =
                    fs_err::read_to_string(dir.join("Cargo.toml"))?.parse().unwrap_or_default();
                let field = |key| Some(settings.get("package")?.get(key)?.as_str()?.to_owned());
                let (name, version) =
                    (field("name").unwrap_or_default(), field("version").unwrap_or_default());
                let folder = Path::new("crates").join(dir.file_name().unwrap_or_default());
                gatherer.package(format!("the crate {name} {version}"), &dir, &folder)?;
                all.push(Crate {
                    kind: "cargo",
                    port: port.clone(),
                    name,
                    version,
                    licence: field("license"),
                });
            }
        }
        Ok(all)
    }

    pub(super) fn stored(&self, sum: &Sha256, name: &str) -> Result<PathBuf> {
        self.cache.store().get(sum)?.ok_or_else(|| {
            Problem::new(format!("`{name}`, which the build used, is no longer in the cache"))
                .help("run `loongsmith clean`, and then this command again")
        })
    }
}
