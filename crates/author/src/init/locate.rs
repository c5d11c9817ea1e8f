//! What kind of source the argument of `init` names.

use std::path::{Path, PathBuf};

use loongsmith_base::{Cache, Result, shell};
use loongsmith_build::source::registry::{download_crate, download_npm};
use loongsmith_recipe::NpmName;
use loongsmith_report::Problem;

use super::{debian, origin::Origin, python, text::quoted};

type Download = fn(&Cache, &str, Option<&str>, &Path) -> Result<PathBuf>;

/// `wanted` is `NAME`, `NAME@VERSION` or `NAME==VERSION`, and `key` is the registry's in a `[[source]]`.
fn registry(cache: &Cache, wanted: &str, key: &str, download: Download, scratch: &Path) -> Result<Origin> {
    let wanted = wanted.trim().replace("==", "@");
    let parts = wanted.rsplit_once('@').filter(|(name, _)| !name.is_empty());
    let (name, version) = parts.map_or((&*wanted, None), |(name, version)| (name, Some(version)));
    NpmName::try_from(name.to_owned()).map_err(|_| {
        Problem::new(format!("`{name}` is not a package's name")).help("write NAME or NAME@VERSION")
    })?;
    cache.go_online(&format!("the package {name}"))?;
    let file = download(cache, name, version, scratch)?;
    let file_name = file.file_name().unwrap_or_default().to_string_lossy();
    // A registry takes a crate's name in any letter case, and with `_` for `-`.
    let name = if key == "crate" { file_name.get(..name.len()).unwrap_or(name) } else { name };
    Origin::archive(cache, &file, &file_name, &format!("{key} = {}", quoted(name)), scratch)
}

pub fn locate(
    cache: &Cache,
    sources: &debian::Sources,
    source: &Path,
    out: Option<&Path>,
    scratch: &Path,
) -> Result<Origin> {
    if source.is_dir() {
        return Origin::directory(source, out);
    }
    let text = shell::text(source)?.trim();
    let (scheme, rest) = text.split_once(':').unwrap_or_default();
    let (place, reference) = text.split_once('#').map_or((text, None), |(place, name)| (place, Some(name)));
    match &*scheme.to_ascii_lowercase() {
        _ if source.is_file() => {
            let url = format!("file://{}", shell::text(&fs_err::canonicalize(source)?)?.replace('%', "%25"));
            Origin::url(cache, &url.replace('#', "%23").replace('?', "%3F"), scratch).map_err(|problem| {
                Problem::new(format!("`{text}` cannot be unpacked"))
                    .note(problem.message)
                    .help("give a directory, or a tar or zip archive")
            })
        }
        "pypi" => python::origin(cache, rest.trim(), scratch),
        "crates" | "crate" => registry(cache, rest, "crate", download_crate, scratch),
        "npm" => registry(cache, rest, "npm", download_npm, scratch),
        "debian" => debian::origin(cache, sources, &rest.trim().to_ascii_lowercase(), scratch),
        _ if text.starts_with("git+")
            || text.starts_with("git@")
            || scheme == "git"
            || place.ends_with(".git") =>
        {
            Origin::git(cache, place.trim_start_matches("git+"), reference, scratch)
        }
        "https" | "http" | "ftp" | "file" => Origin::url(cache, place, scratch),
        _ => Err(Problem::new(format!("there is no directory or archive `{text}`"))
            .help("give one, or `pypi:NAME`, `crates:NAME`, `npm:NAME`, `debian:NAME`, or the URL of an archive or a git repository")),
    }
}
