//! A release as a CycloneDX 1.5 bill of materials.

use std::collections::BTreeMap;

use loongsmith_base::{Result, Sha256, files};
use loongsmith_build::{
    licences::{Component, is_linked},
    outputs::{Artifact, Body},
};
use loongsmith_recipe::Name;
use loongsmith_report::Finding;
use loongsmith_target::System;
use loongsmith_toolchain::PackageSet;
use serde_json::{Value, json};

use crate::{
    manifest::{MAX_SIZE, Manifest, PortRecord, Release},
    verification::{Gap, Verification, error},
};

pub const FILE: &str = "records/sbom.cdx.json";

/// Percent-encoding, for all but the unreserved characters and those in `kept`.
fn encode(text: &str, kept: &str) -> String {
    let is_kept =
        |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) || kept.as_bytes().contains(&byte);
    text.bytes()
        .map(|byte| if is_kept(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}

fn hashes(checksum: &Sha256) -> Value {
    json!([{ "alg": "SHA-256", "content": checksum }])
}

/// Tools that read an SBOM reject an expression that is not SPDX, so any other text goes in as a name.
fn licence(text: &str) -> Value {
    let tidy = spdx::Expression::canonicalize(text).ok().flatten().unwrap_or_else(|| text.to_owned());
    let mode = spdx::ParseMode { allow_deprecated: true, ..spdx::ParseMode::STRICT };
    match spdx::Expression::parse_mode(&tidy, mode) {
        Ok(_) => json!({ "expression": tidy }),
        Err(_) => json!({ "license": { "name": text } }),
    }
}

fn pypi_purl(project: &str, version: &str) -> String {
    format!("pkg:pypi/{}@{}", encode(&project.to_lowercase().replace('_', "-"), ""), encode(version, ""))
}

/// PyPI's package URL for a port that is built from an sdist, by which scanners know its vulnerabilities.
fn port_purl(port: &PortRecord) -> String {
    let sdist = port.sources.iter().filter(|source| source["into"] == "").find_map(|source| {
        let project =
            source["locations"].as_array()?.iter().find_map(|location| location["pypi"].as_str())?;
        let file = source["file"].as_str()?;
        let stem =
            [".tar.gz", ".tar.bz2", ".tar.xz", ".zip"].iter().find_map(|end| file.strip_suffix(end))?;
        Some(pypi_purl(project, stem.rsplit_once('-')?.1))
    });
    sdist.unwrap_or_else(|| format!("pkg:generic/{}@{}", port.name, encode(&port.version, "")))
}

fn wheel_component(artifact: &Artifact) -> Option<(String, Value)> {
    let Body::File { sha256, .. } = &artifact.body else { return None };
    let mut parts = artifact.path.rsplit('/').next()?.strip_suffix(".whl")?.split('-');
    let (name, version) = (parts.next()?, parts.next()?);
    let purl = pypi_purl(name, version);
    let component = json!({
        "type": "library", "bom-ref": purl, "purl": purl, "name": name, "version": version, "hashes": hashes(sha256),
    });
    Some((purl, component))
}

fn reference(port: &PortRecord) -> String {
    format!("{}:{}", if port.layer.is_some() { "sysroot" } else { "port" }, port.name)
}

fn port_component(port: &PortRecord) -> Value {
    let files = port.shipped_artifacts().iter().filter_map(|artifact| match &artifact.body {
        Body::File { sha256, .. } => {
            Some(json!({ "type": "file", "name": artifact.path, "hashes": hashes(sha256) }))
        }
        Body::Link { .. } => None,
    });
    let origins = port.downloads.iter().chain(port.local_sources.values()).map(|download| {
        let description = download.made_from.as_deref().unwrap_or("a download");
        json!({ "type": "file", "name": download.name, "description": description, "hashes": hashes(&download.sha256) })
    });
    let patches = port
        .patches
        .iter()
        .map(|patch| json!({ "type": "unofficial", "diff": { "url": encode(&patch.file, "/") } }));
    let is_program = port.artifacts.iter().any(|artifact| artifact.path.starts_with("bin/"));
    json!({
        "type": if is_program { "application" } else { "library" },
        "bom-ref": reference(port),
        "name": port.name,
        "version": port.version,
        "licenses": [licence(&port.licence)],
        "purl": port_purl(port),
        "pedigree": { "ancestors": Vec::from_iter(origins), "patches": Vec::from_iter(patches) },
        "properties": [
            { "name": "loongsmith:compiler", "value": port.compiler },
            { "name": "loongsmith:flags", "value": port.flags.join(" ") },
        ],
        "components": Vec::from_iter(files),
    })
}

/// What a port was built with, and its wheels, by package URL.
fn libraries(
    manifest: &Manifest,
    port: &PortRecord,
    components: &[(&Name, &Component)],
) -> BTreeMap<String, Value> {
    let debian = port
        .packages
        .iter()
        .flat_map(PackageSet::iter)
        .filter(|package| is_linked(package, !manifest.sysroot.is_empty()))
        .map(|package| {
            let purl = format!(
                "pkg:deb/debian/{}@{}?arch={}",
                encode(&package.name, ""),
                encode(&package.version, ":"),
                package.architecture
            );
            (purl, &package.name, &package.version, ("hashes", hashes(&package.sha256)))
        });
    let locked = components.iter().filter(|(owner, _)| **owner == port.name).map(
        |(_, Component { kind, name, version, licence })| {
            let licences = Vec::from_iter(licence.as_deref().map(self::licence));
            (
                format!("pkg:{kind}/{name}@{}", encode(version, "")),
                name,
                version,
                ("licenses", json!(licences)),
            )
        },
    );
    let component = |(purl, name, version, (key, value)): (String, &String, &String, (&str, Value))| {
        (
            purl.clone(),
            json!({ "type": "library", "bom-ref": purl, "purl": purl, "name": name, "version": version, key: value }),
        )
    };
    let wheels = port.shipped_artifacts().iter().filter_map(wheel_component);
    debian.chain(locked).map(component).chain(wheels).collect()
}

/// It has no time, and its serial number is its own checksum, so that it depends on nothing but the release.
pub fn document(manifest: &Manifest, components: &[(&Name, &Component)]) -> Value {
    let requested: Vec<_> =
        manifest.ports.iter().filter(|port| port.requested).map(|port| &*port.name).collect();
    let references = |names: &[&str]| names.iter().map(|name| format!("port:{name}")).collect::<Vec<_>>();
    let (mut shared, mut dependencies) =
        (BTreeMap::new(), vec![json!({ "ref": "release", "dependsOn": references(&requested) })]);
    for port in &manifest.ports {
        let own = libraries(manifest, port, components);
        let mut ports = references(&port.depends.iter().map(|name| &**name).collect::<Vec<_>>());
        ports.extend(manifest.sysroot.iter().map(reference));
        dependencies.push(json!({ "ref": format!("port:{}", port.name), "dependsOn": Vec::from_iter(ports.iter().chain(own.keys())) }));
        shared.extend(own);
    }
    let mut document = json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {
            "tools": { "components": [{ "type": "application", "name": "loongsmith", "version": manifest.loongsmith }] },
            "component": { "type": "application", "bom-ref": "release", "name": format!("{} for {}", requested.join(", "), manifest.platform.profile.name) },
            "properties": [
                { "name": "loongsmith:profile", "value": manifest.platform.profile.name },
                { "name": "loongsmith:world", "value": manifest.platform.world() },
            ],
        },
        "components": Vec::from_iter(manifest.ports.iter().chain(&manifest.sysroot).map(port_component).chain(shared.into_values())),
        "dependencies": dependencies,
    });
    // The two that came before the others are known by their world.
    let system = manifest.platform.system;
    if let Some(properties) = document["metadata"]["properties"].as_array_mut()
        && system != System::of(system.world())
    {
        properties.push(json!({ "name": "loongsmith:system", "value": system }));
    }
    let checksum = Sha256::of(document.to_string());
    let part = |from: usize, to: usize| &checksum.as_str()[from..to];
    // RFC 9562's version 8 is the UUID that is made in a way of one's own.
    let uuid = format!("{}-{}-8{}-8{}-{}", part(0, 8), part(8, 12), part(12, 15), part(15, 18), part(18, 30));
    document["serialNumber"] = json!(format!("urn:uuid:{uuid}"));
    document
}

/// How the release's SBOM differs from the one that its manifest gives.
pub fn check(release: &Release, verification: &mut Verification) -> Result<Vec<Finding>> {
    if !release.manifest.records.contains_key(FILE) {
        return Ok(vec![error("release-missing", FILE, "this file is missing")]);
    }
    let mut stated: Value = match serde_json::from_str(&files::read_text(&release.dir.join(FILE), MAX_SIZE)?)
    {
        Ok(document @ Value::Object(_)) => document,
        _ => return Ok(vec![error("release-sbom", FILE, "this file is not a JSON object")]),
    };
    let mut expected = document(&release.manifest, &[]);
    let is_early = release.manifest.executable_records.is_none();
    // The manifest does not list crates and modules. Early SBOMs had no wheels and no true URL for a port.
    let known: Vec<_> = references(&expected).collect();
    let is_beyond = |reference: &Value| {
        let is = |start| reference.as_str().is_some_and(|text| text.starts_with(start));
        is("pkg:cargo/")
            || is("pkg:golang/")
            || (is_early && (is("pkg:pypi/") || (is("pkg:") && !known.contains(reference))))
    };
    let beyond = references(&stated).filter(is_beyond).count();
    if beyond > 0 {
        verification.not_checked.push(Gap::SbomPackages(beyond));
    }
    for document in [&mut stated, &mut expected] {
        if let Some(components) = document["components"].as_array_mut() {
            components.retain(|component| !is_beyond(&component["bom-ref"]));
            for component in components.iter_mut().filter_map(Value::as_object_mut) {
                if is_early && component.contains_key("pedigree") {
                    component.remove("purl");
                }
            }
        }
        for entry in document["dependencies"].as_array_mut().into_iter().flatten() {
            if let Some(references) = entry.get_mut("dependsOn").and_then(Value::as_array_mut) {
                references.retain(|reference| !is_beyond(reference));
            }
        }
    }
    let keys = ["bomFormat", "specVersion", "version", "metadata", "components", "dependencies"];
    let differing = keys.iter().filter(|key| stated[key] != expected[key]);
    Ok(differing
        .map(|key| error("release-sbom", FILE, format!("`{key}` does not agree with the manifest")))
        .collect())
}

fn references(document: &Value) -> impl Iterator<Item = Value> {
    document["components"].as_array().into_iter().flatten().map(|component| component["bom-ref"].clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sdists_and_wheels_have_the_urls_that_scanners_know() {
        let manifest = include_str!("../../cli/tests/format-1/loongsmith-release.json");
        let mut manifest: Manifest = serde_json::from_str(manifest).unwrap();
        let before = document(&manifest, &[]);
        assert_eq!(before["components"][0]["purl"], "pkg:generic/note@1.0");
        let port = &mut manifest.ports[0];
        port.sources = vec![
            json!({ "file": "ml_dtypes-0.5.1.tar.gz", "into": "", "locations": [{ "pypi": "ML_dtypes" }] }),
        ];
        port.artifacts[0].path = "typing_extensions-4.1+la-py3-none-any.whl".to_owned();
        let after = document(&manifest, &[]);
        assert_eq!(after["components"][0]["purl"], "pkg:pypi/ml-dtypes@0.5.1");
        assert_eq!(after["components"][1]["purl"], "pkg:pypi/typing-extensions@4.1%2Bla");
        assert_ne!(before["serialNumber"], after["serialNumber"]);
    }

    #[test]
    fn only_spdx_goes_in_as_an_expression() {
        assert_eq!(licence("MIT/Apache-2.0")["expression"], "MIT OR Apache-2.0");
        assert_eq!(
            licence("GPL-3.0-or-later WITH GCC-exception-3.1")["expression"],
            "GPL-3.0-or-later WITH GCC-exception-3.1"
        );
        assert_eq!(licence("all rights reserved")["license"]["name"], "all rights reserved");
    }
}
