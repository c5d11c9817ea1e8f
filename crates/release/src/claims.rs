//! The manifest's fields against each other, against the recorded recipes, and against a new audit.

use std::collections::BTreeSet;

use loongsmith_base::{Result, tree::RELEASE_MANIFEST};
use loongsmith_build::{
    Unit,
    check::Status,
    configure,
    gate::{Audited, Requires},
};
use loongsmith_recipe::{Name, Origin, PortPath, Recipe};
use loongsmith_report::Finding;
use serde::Serialize;
use serde_json::json;

use crate::{
    manifest::{INPUTS, LICENCES, Manifest, PortRecord, RECORDS, Release},
    sbom,
    verification::error,
};

/// Gathers the claims that do not hold.
#[derive(Default)]
pub struct Claims(pub Vec<Finding>);

impl Claims {
    fn require(&mut self, holds: bool, message: impl Into<String>) {
        if !holds {
            self.0.push(error("release-claim", RELEASE_MANIFEST, message));
        }
    }

    fn compare(
        &mut self,
        rule: &str,
        field: &str,
        stated: impl Serialize,
        real: impl Serialize,
        source: &str,
    ) {
        let (stated, real) = (json!(stated), json!(real));
        if stated != real {
            let finding = error(rule, RELEASE_MANIFEST, format!("{field} does not agree with {source}"));
            self.0.push(finding.note(format!("stated {stated}\nactual {real}")));
        }
    }

    /// Packagers copy `requires` into their own metadata.
    pub fn check_requires(&mut self, manifest: &Manifest, audits: &[Audited]) {
        let real = json!(Requires::of_all(audits.iter(), manifest.platform));
        for (key, stated) in json!(manifest.requires).as_object().into_iter().flatten() {
            self.compare(
                "release-requires",
                &format!("`requires.{key}`"),
                stated,
                &real[key],
                "the artifacts",
            );
        }
    }

    /// A later loongsmith may prove more, so the recorded audit may be the more cautious one.
    pub fn check_audit(&mut self, port: &PortRecord, real: &Audited) {
        let (stated, name) = (&port.audit, &port.name);
        let is_cautious = stated.verdict >= real.verdict
            && stated.files.keys().eq(real.files.keys())
            && stated.files.values().zip(real.files.values()).all(|(stated, real)| stated >= real)
            && stated.runs_on.iter().all(|model| real.runs_on.contains(model));
        self.require(
            is_cautious,
            format!("the verdicts or the `runs_on` of {name} are not those of a new audit"),
        );
        let needs = |audit: &Audited| {
            let Requires { world, glibc, libraries, loaders, .. } = &audit.requires;
            json!({ "world": world, "glibc": glibc, "libraries": libraries, "loaders": loaders, "provides": audit.provides })
        };
        self.compare(
            "release-requires",
            &format!("`audit` of {name}"),
            needs(stated),
            needs(real),
            "the artifacts",
        );
        self.require(stated.system == real.system, format!("`audit.system` of {name} is not the release's"));
        let has_features = stated.requires.features.includes(real.requires.features);
        self.require(
            has_features,
            format!("`audit.requires` of {name} leaves out a feature that its code uses"),
        );
    }

    pub fn check_records(&mut self, manifest: &Manifest) {
        let records = &manifest.records;
        self.require(manifest.schema == 1, "`schema` is not 1");
        let texts: BTreeSet<_> = manifest.licences.found.values().flatten().collect();
        let patches = manifest.all_ports().flat_map(|port| &port.patches);
        let mut expected: Vec<_> = patches.map(|patch| (patch.file.clone(), &patch.sha256)).collect();
        if manifest.carries_inputs {
            expected.extend(
                manifest.inputs().into_keys().map(|checksum| (format!("{INPUTS}/{checksum}"), checksum)),
            );
        }
        for (path, checksum) in &expected {
            self.require(
                records.get(path) == Some(checksum),
                format!("`{path}` is not among the records as it is listed"),
            );
        }
        for text in &texts {
            let is_there = text.starts_with(LICENCES) && records.contains_key(*text);
            self.require(is_there, format!("the licence text `{text}` is not among the records"));
        }
        for path in records.keys() {
            let is_owned = path == sbom::FILE
                || texts.contains(path)
                || expected.iter().any(|(known, _)| known == path)
                || manifest.all_ports().any(|port| path.starts_with(&format!("{}/", port.recipe_dir())));
            self.require(
                is_owned,
                format!("the record `{path}` is no part of any port, patch, licence or input"),
            );
        }
        for artifact in manifest.artifacts() {
            let is_record = std::path::Path::new(&artifact.path).starts_with(RECORDS);
            self.require(!is_record, format!("the artifact `{}` lies among the records", artifact.path));
        }
        let is_in_place = manifest.sysroot.iter().all(|port| port.layer.is_some())
            && manifest.ports.iter().all(|port| port.layer.is_none());
        self.require(is_in_place, "only the entries of `sysroot` have a `layer`, and each has one");
        for (at, port) in manifest.ports.iter().enumerate() {
            let (earlier, later, name) = (&manifest.ports[..at], &manifest.ports[at + 1..], &port.name);
            let is_earlier = |name: &Name| earlier.iter().any(|other| other.name == *name);
            let is_ordered = !is_earlier(name) && port.depends.iter().all(is_earlier);
            self.require(is_ordered, format!("{name} is listed twice, or not after all of its `depends`"));
            let is_wanted = if port.requested {
                !port.build_only
            } else {
                later.iter().any(|other| other.depends.contains(name))
            };
            self.require(
                is_wanted,
                format!("`requested` and `build_only` of {name} do not fit its place in the release"),
            );
        }
    }

    /// Checks the port against the release's copy of its recipe, which it returns.
    pub fn check_recipe(&mut self, release: &Release, port: &PortRecord) -> Option<Recipe> {
        let (name, manifest) = (&port.name, &release.manifest);
        let unit = match recorded_unit(release, port) {
            Ok(unit) => unit,
            Err(problem) => {
                let message = format!("the recipe of {name} cannot be read: {}", problem.message);
                self.0.push(error("release-claim", &port.recipe_dir(), message));
                return None;
            }
        };
        let recipe = &unit.port.recipe;
        let options = recipe.options.iter().filter(|(_, option)| !option.get_ref().local);
        let kinds = port.artifacts.iter().map(|artifact| {
            unit.outputs.iter().find(|output| output.path.matches(&artifact.path)).map(|output| output.kind)
        });
        let local = unit.sources.iter().enumerate();
        let local = local.filter(|(_, source)| source.is_local());
        for (field, stated, real) in [
            ("name", json!(port.name), json!(unit.name)),
            ("version", json!(port.version), json!(unit.version)),
            ("licence", json!(port.licence), json!(recipe.licence)),
            ("options", list(port.options.keys()), list(options.map(|(name, _)| name))),
            (
                "sources",
                list(port.sources.iter().map(pin)),
                list(unit.sources.iter().map(|it| pin(&json!(it)))),
            ),
            ("folders", list(port.local_sources.keys()), list(local.map(|(at, _)| at))),
            (
                "patches",
                list(port.patches.iter().map(|it| &it.name)),
                list(unit.patches.iter().map(|it| it.name())),
            ),
            ("artifacts", list(port.artifacts.iter().map(|artifact| artifact.kind)), list(kinds)),
            ("audit.settings", json!(port.audit.settings), json!(unit.audit)),
        ] {
            self.compare("release-claim", &format!("`{field}` of {name}"), stated, real, "its recipe");
        }
        for output in unit.outputs.iter().filter(|_| port.layer.is_none()) {
            let is_there = port.artifacts.iter().any(|artifact| output.path.matches(&artifact.path));
            self.require(is_there, format!("{name} has no artifact for its output `{}`", output.path.text()));
        }
        for source in &unit.sources {
            if let Origin::File(pinned) = &source.origin {
                let is_listed = port.downloads.iter().any(|download| download.sha256 == pinned.sha256);
                self.require(is_listed, format!("`downloads` of {name} lacks the source `{}`", pinned.file));
            }
        }
        if port.layer.is_some() {
            self.require(
                port.layer == unit.layer,
                format!("`layer` of {name} does not agree with its recipe"),
            );
            return None;
        }
        let conditions = recipe.conditions(&port.options, manifest.platform);
        let mut depends = recipe.depends.iter().chain(&recipe.build_depends);
        let has_depends = port.depends.is_empty() != depends.any(|entry| entry.when.holds(&conditions));
        self.require(has_depends, format!("`depends` of {name} does not agree with its recipe"));
        let has_flags =
            manifest.platform.profile.flags.iter().all(|flag| port.flags.iter().any(|own| own == flag));
        self.require(
            has_flags,
            format!("`flags` of {name} are not those of {}", manifest.platform.profile.name),
        );
        self.check_results(port, recipe);
        Some(recipe.clone())
    }

    fn check_results(&mut self, port: &PortRecord, recipe: &Recipe) {
        let checks = || recipe.checks.iter().map(toml::Spanned::get_ref);
        for result in &port.checks {
            let about = format!("the check {} of {}", result.name, port.name);
            let least =
                checks().filter(|check| *check.name == *result.name).map(|check| check.min_passed).min();
            self.require(least.is_some(), format!("{about} is not in its recipe"));
            let has_passed = result.status != Status::Fail && result.passed >= least.unwrap_or(0);
            self.require(
                has_passed,
                format!("{about} is recorded as failed, or with fewer passes than `min-passed`"),
            );
            let only_skipped = result.passed == 0 && result.skipped > 0;
            self.require(
                only_skipped == (result.status == Status::Skipped),
                format!("the counts of {about} belie its status"),
            );
            let is_consistent = result.setting.as_ref().is_none_or(|setting| {
                (&setting.machine, &setting.simulated) == (&result.machine.name, &result.machine.simulated)
                    && setting.page_size == result.machine.page_size
                    && result.hardware_or_target_features() == Some(setting.features)
            });
            self.require(
                is_consistent,
                format!("the `setting` of {about} is not that of its machine and target"),
            );
        }
        for name in checks().map(|check| check.name.to_string()) {
            let has_passed =
                port.checks.iter().any(|result| result.name == name && result.status == Status::Pass);
            let message = format!("the check {name} of {} neither passed nor is in `not_checked`", port.name);
            self.require(has_passed || port.not_checked.contains(&name), message);
        }
    }
}

fn list(items: impl Iterator<Item = impl Serialize>) -> serde_json::Value {
    items.map(|item| json!(item)).collect()
}

/// What identifies a source's contents and its place in the tree.
fn pin(source: &serde_json::Value) -> serde_json::Value {
    let keys = ["kind", "file", "sha256", "reference", "commit", "path", "option", "into", "strip", "unpack"];
    list(keys.iter().map(|key| &source[key]))
}

fn recorded_unit(release: &Release, record: &PortRecord) -> Result<Unit> {
    let port = PortPath::Directory(release.dir.join(record.recipe_dir())).load()?;
    configure(port, record.options.clone(), &[], release.manifest.platform, Some(Default::default()))
}
