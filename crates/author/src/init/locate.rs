//! What kind of source the argument of `init` names.

use std::path::Path;

use loongsmith_base::{Cache, Result, shell};
use loongsmith_report::Problem;

use super::{debian, origin::Origin, python};

pub fn locate(cache: &Cache, source: &Path, out: Option<&Path>, scratch: &Path) -> Result<Origin> {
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
        "debian" => debian::origin(cache, &rest.trim().to_ascii_lowercase(), scratch),
        _ if text.starts_with("git+")
            || text.starts_with("git@")
            || scheme == "git"
            || place.ends_with(".git") =>
        {
            Origin::git(cache, place.trim_start_matches("git+"), reference, scratch)
        }
        "https" | "http" | "ftp" | "file" => Origin::url(cache, place, scratch),
        _ => Err(Problem::new(format!("there is no directory or archive `{text}`"))
            .help("give one, or `pypi:NAME`, `debian:NAME`, or the URL of an archive or a git repository")),
    }
}
