//! A release as a CycloneDX 1.5 bill of materials.

use std::collections::BTreeMap;

use loongsmith_base::Sha256;
use loongsmith_toolchain::PackageSet;
use serde_json::{Value, json};

use super::{
    licences::is_linked,
    manifest::{Manifest, PortRecord},
};
use crate::outputs::Body;

pub const FILE: &str = "records/sbom.cdx.json";

/// A Rust crate or a Go module that a port's lock file pins.
pub struct Crate {
    /// The type of its package URL.
    pub kind: &'static str,
    pub port: String,
    pub name: String,
    pub version: String,
    pub licence: Option<String>,
}

/// Percent-encoding, for all but the unreserved characters and those in `kept`.
fn encode(text: &str, kept: &str) -> String {
    let is_kept =
        |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) || kept.as_bytes().contains(&byte);
    text.bytes()
        .map(|byte| if is_kept(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect()
}

fn hashes(sum: &Sha256) -> Value {
    json!([{ "alg": "SHA-256", "content": sum }])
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

fn port_component(port: &PortRecord) -> Value {
    let files =
        port.artifacts.iter().filter(|_| !port.build_only).filter_map(|artifact| match &artifact.body {
            Body::File { sha256, .. } => {
                Some(json!({ "type": "file", "name": artifact.path, "hashes": hashes(sha256) }))
            }
            Body::Link { .. } => None,
        });
    let origins = port.downloads.iter().chain(port.folders.values()).map(|download| {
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
        "bom-ref": format!("port:{}", port.name),
        "name": port.name,
        "version": port.version,
        "licenses": [licence(&port.licence)],
        "purl": format!("pkg:generic/{}@{}", port.name, encode(&port.version, "")),
        "pedigree": { "ancestors": Vec::from_iter(origins), "patches": Vec::from_iter(patches) },
        "properties": [
            { "name": "loongsmith:compiler", "value": port.compiler },
            { "name": "loongsmith:flags", "value": port.flags.join(" ") },
        ],
        "components": Vec::from_iter(files),
    })
}

/// What a port was built with, by package URL.
fn libraries(port: &PortRecord, crates: &[Crate]) -> BTreeMap<String, Value> {
    let debian =
        port.packages.iter().flat_map(PackageSet::iter).filter(|package| is_linked(package)).map(|package| {
            let purl = format!(
                "pkg:deb/debian/{}@{}?arch={}",
                encode(&package.name, ""),
                encode(&package.version, ":"),
                package.architecture
            );
            (purl, &package.name, &package.version, ("hashes", hashes(&package.sha256)))
        });
    let crates = crates.iter().filter(|one| one.port == *port.name).map(
        |Crate { kind, name, version, licence, .. }| {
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
    debian.chain(crates).map(component).collect()
}

/// It has no time and no serial number, so that it depends on nothing but the release.
pub fn document(manifest: &Manifest, crates: &[Crate]) -> Value {
    let requested: Vec<_> =
        manifest.ports.iter().filter(|port| port.requested).map(|port| &*port.name).collect();
    let references = |names: &[&str]| names.iter().map(|name| format!("port:{name}")).collect::<Vec<_>>();
    let (mut shared, mut dependencies) =
        (BTreeMap::new(), vec![json!({ "ref": "release", "dependsOn": references(&requested) })]);
    for port in &manifest.ports {
        let own = libraries(port, crates);
        let ports = references(&port.depends.iter().map(|name| &**name).collect::<Vec<_>>());
        dependencies.push(json!({ "ref": format!("port:{}", port.name), "dependsOn": Vec::from_iter(ports.iter().chain(own.keys())) }));
        shared.extend(own);
    }
    json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.5",
        "version": 1,
        "metadata": {
            "tools": { "components": [{ "type": "application", "name": "loongsmith", "version": manifest.loongsmith }] },
            "component": { "type": "application", "bom-ref": "release", "name": format!("{} for {}", requested.join(", "), manifest.profile) },
            "properties": [
                { "name": "loongsmith:profile", "value": manifest.profile },
                { "name": "loongsmith:world", "value": manifest.world },
            ],
        },
        "components": Vec::from_iter(manifest.ports.iter().map(port_component).chain(shared.into_values())),
        "dependencies": dependencies,
    })
}

#[cfg(test)]
mod tests {
    use super::licence;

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
