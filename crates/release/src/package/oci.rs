//! An OCI image layout in a tar archive, with two layers: the system's libraries, and the payload.

use std::path::{Path, PathBuf};

use loongsmith_base::{Result, Sha256, files};
use loongsmith_report::Problem;
use serde_json::{Value, json};

use crate::package::job::{Job, Written, gzip, tar};

const ARCHITECTURE: &str = "loong64";
const MEDIA: &str = "application/vnd.oci.image";

/// Moves the file among the layout's blobs, and returns its descriptor.
fn add_blob(layout: &Path, file: &Path, kind: &str) -> Result<Value> {
    let (checksum, size) = (Sha256::of_file(file)?, fs_err::metadata(file)?.len());
    fs_err::create_dir_all(layout.join("blobs/sha256"))?;
    fs_err::rename(file, layout.join("blobs/sha256").join(checksum.as_str()))?;
    Ok(
        json!({ "mediaType": format!("{MEDIA}.{kind}"), "digest": format!("sha256:{checksum}"), "size": size }),
    )
}

pub fn write(job: &Job) -> Result<Written> {
    let Job { name, version, manifest, dir, prefix, .. } = job;
    let (base, layout, scratch) = (dir.join("base"), dir.join("layout"), dir.join("blob"));
    files::write(&base.join("etc/passwd"), "root:x:0:0::/:\nnobody:x:65534:65534::/:\n")?;
    for (path, file) in job.libraries.closure(manifest)? {
        files::write_script(&base.join(path.strip_prefix("/").unwrap_or(&path)), fs_err::read(file)?)?;
    }
    fs_err::create_dir(base.join("tmp"))?;
    let (mut layers, mut unpacked) = (Vec::new(), Vec::new());
    for layer in [base, job.root()] {
        tar(&layer, &dir.join("layer.tar"))?;
        unpacked.push(format!("sha256:{}", Sha256::of_file(&dir.join("layer.tar"))?));
        gzip(&dir.join("layer.tar"), &scratch)?;
        layers.push(add_blob(&layout, &scratch, "layer.v1.tar+gzip")?);
    }
    let add_json = |value: Value, kind: &str| {
        files::write(&scratch, value.to_string())?;
        add_blob(&layout, &scratch, kind)
    };
    let own = manifest.shipped().filter(|port| port.requested).flat_map(|port| &port.artifacts);
    let programs = Vec::from_iter(own.filter_map(|artifact| artifact.path.strip_prefix("bin/")));
    let main =
        programs.iter().find(|program| *program == name).or(programs.first().filter(|_| programs.len() == 1));
    let mut settings = json!({ "Env": [format!("PATH={prefix}/bin:/usr/bin")] });
    if let Some(main) = main {
        settings["Entrypoint"] = json!([format!("{prefix}/bin/{main}")]);
    }
    let rootfs = json!({ "type": "layers", "diff_ids": unpacked });
    let config = json!({ "architecture": ARCHITECTURE, "os": "linux", "config": settings, "rootfs": rootfs });
    let (config, kind) = (add_json(config, "config.v1+json")?, "manifest.v1+json");
    let image = json!({ "schemaVersion": 2, "mediaType": format!("{MEDIA}.{kind}"), "config": config, "layers": layers });
    let mut descriptor = add_json(image, kind)?;
    descriptor["platform"] = json!({ "architecture": ARCHITECTURE, "os": "linux" });
    descriptor["annotations"] =
        json!({ "org.opencontainers.image.ref.name": version.replace(['+', '~'], "-") });
    files::write(
        &layout.join("index.json"),
        json!({ "schemaVersion": 2, "manifests": [descriptor] }).to_string(),
    )?;
    files::write(&layout.join("oci-layout"), json!({ "imageLayoutVersion": "1.0.0" }).to_string())?;
    let file = dir.join(format!("{name}-{version}-{ARCHITECTURE}.oci.tar"));
    tar(&layout, &file)?;
    Ok(Written { file, architecture: ARCHITECTURE, depends: Vec::new() })
}

/// The file of the payload's layer in an unpacked layout, once each blob on the way has matched its digest.
pub fn payload_layer(layout: &Path) -> Result<PathBuf> {
    let damaged = || Problem::failed("its blobs do not match its index");
    let blob = |descriptor: &Value| {
        let digest: Sha256 = descriptor["digest"].as_str()?.strip_prefix("sha256:")?.parse().ok()?;
        let file = layout.join("blobs/sha256").join(digest.as_str());
        (file.symlink_metadata().ok()?.is_file() && Sha256::of_file(&file).ok()? == digest).then_some(file)
    };
    let index = Some(layout.join("index.json")).filter(|file| !file.is_symlink());
    let index: Value = index.and_then(|file| files::read_json(&file)).ok_or_else(damaged)?;
    let image: Value =
        blob(&index["manifests"][0]).and_then(|file| files::read_json(&file)).ok_or_else(damaged)?;
    match image["layers"].as_array().map(Vec::as_slice) {
        Some([base, payload]) => {
            blob(&image["config"]).and(blob(base)).and(blob(payload)).ok_or_else(damaged)
        }
        _ => Err(damaged()),
    }
}
