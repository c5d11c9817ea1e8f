//! Debian's snapshot archive, which keeps every file and index that has left the mirrors.
//!
//! It is trusted no more than a mirror: a file must have its pinned checksum, and an index Debian's signature.

use std::collections::BTreeMap;

use loongsmith_base::{Cache, Mirrors, Result, Sha256, files};
use loongsmith_report::Problem;
use serde::{Deserialize, de::DeserializeOwned};

use crate::debian::{apt, package::Package};

/// A time at which the suite had all that the toolchain and the shipped ports need. The archive answers with the last
/// snapshot before it.
pub(super) const TIMESTAMP: &str = "20261031T000000Z";
const MAX_ANSWER_BYTES: u64 = 16 << 20;

pub(super) struct Archive<'a> {
    cache: &'a Cache,
    url: &'a str,
}

#[derive(Deserialize)]
struct Answer<T> {
    result: Vec<T>,
}

#[derive(Deserialize)]
struct SourceVersion {
    version: String,
}

#[derive(Deserialize)]
struct BinaryFile {
    architecture: String,
    hash: String,
}

#[derive(Deserialize)]
struct SourceFiles {
    /// By SHA-1.
    fileinfo: BTreeMap<String, Vec<FileInfo>>,
}

#[derive(Deserialize)]
struct FileInfo {
    name: String,
}

impl<'a> Archive<'a> {
    pub(super) fn new(cache: &'a Cache) -> Result<Self> {
        let variable = Mirrors::SNAPSHOT_VARIABLE;
        match cache.mirrors.snapshot.as_deref() {
            Some(url) if url.contains(":/") => Ok(Self { cache, url: url.trim_end_matches('/') }),
            Some(_) => Err(Problem::new(format!("`{variable}` is neither a URL nor `off`"))),
            None => Err(Problem::new(format!("`{variable}` switches Debian's snapshot archive off"))),
        }
    }

    /// A mirror as it was at [`TIMESTAMP`], ending in `/`.
    pub(super) fn dated_mirror(&self) -> String {
        format!("{}/archive/debian/{TIMESTAMP}/", self.url)
    }

    pub(super) fn fetch_package(&self, package: &Package) -> Result<()> {
        let Package { name, architecture, version, sha256, pool, .. } = package;
        self.fetch(pool, sha256, || {
            let files: Answer<BinaryFile> = self.query(&format!("binary/{name}/{version}/binfiles"))?;
            let files = files.result.into_iter().filter(|file| file.architecture == *architecture);
            Ok(files.map(|file| file.hash).collect())
        })
    }

    pub(super) fn fetch_source(&self, package: &str, file: &str, pool: &str, sha256: &Sha256) -> Result<()> {
        self.fetch(pool, sha256, || {
            let versions: Answer<SourceVersion> = self.query(&format!("package/{package}/"))?;
            for SourceVersion { version } in versions.result {
                if !may_belong_to(file, &version) {
                    continue;
                }
                let SourceFiles { mut fileinfo } =
                    self.query(&format!("package/{package}/{version}/srcfiles?fileinfo=1"))?;
                fileinfo.retain(|_, infos| infos.iter().any(|info| info.name == file));
                if !fileinfo.is_empty() {
                    return Ok(fileinfo.into_keys().collect());
                }
            }
            Ok(Vec::new())
        })
    }

    /// The dated mirror costs one request. A file of another time must be looked up, since the archive's key is SHA-1.
    fn fetch(
        &self,
        pool: &str,
        sha256: &Sha256,
        look_up: impl FnOnce() -> Result<Vec<String>>,
    ) -> Result<()> {
        let mut result = apt::download_to_store(self.cache, &(self.dated_mirror() + pool), sha256);
        if result.as_ref().is_err_and(apt::is_not_found) {
            for sha1 in look_up()? {
                result = apt::download_to_store(self.cache, &format!("{}/file/{sha1}", self.url), sha256);
                if result.is_ok() {
                    break;
                }
            }
        }
        result
    }

    /// Asks the machine-readable interface.
    fn query<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        let (url, scratch) = (format!("{}/mr/{path}", self.url), self.cache.scratch()?);
        let file = scratch.path().join("answer");
        apt::download(&url, &file)?;
        serde_json::from_str(&files::read_lossy(&file, MAX_ANSWER_BYTES)?)
            .map_err(|error| Problem::new(format!("cannot understand the answer of {url}: {error}")))
    }
}

/// Whether a source file's name has this version, or its upstream part. Names leave out the epoch.
fn may_belong_to(file: &str, version: &str) -> bool {
    let version = version.split_once(':').map_or(version, |(_, rest)| rest);
    let upstream = version.rsplit_once('-').map_or(version, |(upstream, _)| upstream);
    file.contains(&format!("_{upstream}.orig")) || file.contains(&format!("_{version}."))
}

/// The error when the archive was no help either. Wrong bytes outrank a file that is missing.
pub(super) fn both_failed(mirror: Problem, archive: Problem) -> Problem {
    if archive.status != mirror.status {
        return archive;
    }
    let mut problem = mirror.note(format!("also: {}", archive.message));
    problem.notes.extend(archive.notes);
    problem
}

#[cfg(test)]
mod tests {
    use super::may_belong_to;

    #[test]
    fn a_source_file_is_matched_to_the_versions_that_can_have_it() {
        for version in ["1.2-rc1+ds-3", "2:1.2-rc1+ds-1~bpo13+1"] {
            assert!(may_belong_to("a_1.2-rc1+ds.orig-doc.tar.xz", version), "{version}");
        }
        assert!(may_belong_to("a_1.2-3.debian.tar.xz", "1:1.2-3") && may_belong_to("a_1.2.tar.xz", "1.2"));
        assert!(
            !may_belong_to("a_1.2.1.orig.tar.xz", "1.2-1") && !may_belong_to("a_11.2.orig.tar.xz", "1.2-1")
        );
    }
}
