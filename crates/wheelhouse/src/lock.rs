//! The lock, which is a `pylock.toml`. What only loongsmith needs is under `[tool.loongsmith]`.

use std::{collections::BTreeMap, fmt, path::Path};

use loongsmith_base::{Result, Sha256, files, redact};
use loongsmith_build::source::pypi::{Listed, location};
use loongsmith_report::{Problem, listed};
use loongsmith_wheel::{MarkerTree, PackageName, Python, Version, WheelName};
use serde::{Deserialize, Serialize};

use crate::requirements::{NEEDS_A_PORT, file_name};

pub const FILE: &str = "pylock.toml";
const MAX_FILE_SIZE: u64 = 64 << 20;

/// The one file that stands for a project.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub name: PackageName,
    pub version: Version,
    pub file: String,
    /// `None` for a wheel that a port of the user's makes.
    pub url: Option<String>,
    pub sha256: Sha256,
}

impl Pin {
    pub fn is_source(&self) -> bool {
        !self.file.ends_with(".whl")
    }

    pub fn is_native_wheel(&self) -> bool {
        WheelName::parse(&self.file).is_some_and(|wheel| wheel.tags.is_native())
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}=={}", self.name, self.version)
    }
}

/// How one source distribution is built.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Build {
    pub licence: String,
    /// What `pyproject.toml` and then the backend have asked for.
    pub asks_for: Vec<String>,
    /// The directory of its Rust package.
    pub cargo: Option<String>,
    /// Whether its wheel is expected to have LoongArch code.
    pub has_code: bool,
    /// Whether a wheel without any would be the project's own idea, and not a loss.
    pub may_be_pure: bool,
    /// Those of the project's x86-64 wheel, if it has one.
    pub native_modules: Option<Vec<String>>,
    pub requires: Vec<Pin>,
}

/// Native modules that a project's x86-64 wheel has and ours lacks.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Difference {
    pub project: PackageName,
    pub missing: Vec<String>,
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} lacks native modules that its x86-64 wheel has: {}",
            self.project,
            listed(&self.missing, 12)
        )
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Own {
    /// The checksum of all that the wheelhouse was asked to be.
    pub order: Option<Sha256>,
    pub differences: Vec<Difference>,
    /// For each project that is not built, the native modules of its x86-64 wheel.
    pub not_built: BTreeMap<PackageName, Vec<String>>,
    /// By the checksums of the source distributions.
    pub builds: BTreeMap<Sha256, Build>,
}

#[derive(Default, Serialize, Deserialize)]
struct Tools {
    loongsmith: Option<Own>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Document {
    lock_version: String,
    #[serde(default)]
    created_by: String,
    requires_python: Option<String>,
    #[serde(default, skip_serializing)]
    environments: Vec<String>,
    packages: Vec<Package>,
    #[serde(default)]
    tool: Tools,
}

#[derive(Serialize, Deserialize)]
struct Package {
    name: PackageName,
    version: Option<Version>,
    marker: Option<String>,
    sdist: Option<File>,
    archive: Option<File>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    wheels: Vec<File>,
}

#[derive(Serialize, Deserialize)]
struct File {
    name: Option<String>,
    url: Option<String>,
    path: Option<String>,
    hashes: BTreeMap<String, String>,
}

/// A project of a lock that was read, with the files that the lock lists.
pub struct Locked {
    pub name: PackageName,
    pub version: Version,
    pub files: Vec<Listed>,
}

fn parse(file: &Path) -> Result<Document> {
    let refuse = |why: String| {
        Problem::new(format!("`{}` is not a lock that can be read", file.display()))
            .note(redact::text(&why))
            .help("give `-r` a pylock.toml of version 1, or a requirements file")
    };
    let text = files::read_text(file, MAX_FILE_SIZE)?;
    let document: Document = toml::from_str(&text).map_err(|error| refuse(error.to_string()))?;
    match document.lock_version.split('.').next() {
        Some("1") => Ok(document),
        _ => Err(refuse(format!("its `lock-version` is {}", document.lock_version))),
    }
}

/// Our part of a lock, if it has one.
pub fn read_own(file: &Path) -> Option<Own> {
    parse(file).ok()?.tool.loongsmith
}

/// The projects that the lock installs on the target, and our part if it has one.
pub fn read(file: &Path, python: Python) -> Result<(Vec<Locked>, Option<Own>)> {
    let (document, shown) = (parse(file)?, file.display());
    let holds = |marker: &String| match marker.parse::<MarkerTree>() {
        Ok(marker) => Ok(python.holds(&marker, &[])),
        Err(error) => Err(Problem::new(format!("`{shown}` has the marker `{marker}`: {}", error.message))
            .help("export the lock for the extras and groups that you want")),
    };
    let environments = document.environments.iter().map(holds).collect::<Result<Vec<_>>>()?;
    let is_for_python = document.requires_python.as_ref().is_none_or(|range| python.satisfies(range));
    if !is_for_python || !(environments.is_empty() || environments.contains(&true)) {
        return Err(Problem::new(format!("`{shown}` is not for Python {python} on LoongArch Linux"))
            .help("name its Python with `--python`, or give the requirements that it was made from"));
    }
    let mut all = Vec::new();
    for Package { name, version, marker, sdist, archive, wheels } in document.packages {
        if marker.as_ref().map(holds).transpose()? == Some(false) {
            continue;
        }
        let mut files = Vec::new();
        for File { name, url, path, hashes } in sdist.into_iter().chain(archive).chain(wheels) {
            let beside = path.map(|path| file.with_file_name(path).to_string_lossy().into_owned());
            let url = location(&url.or(beside).unwrap_or_default())?;
            let sha256 = hashes.get("sha256").map(|digits| digits.parse()).transpose();
            let sha256 = sha256.map_err(|why| Problem::new(why).during(format!("`{shown}`")))?;
            let file = name.unwrap_or_else(|| file_name(&url));
            files.push(Listed::new(file, url, sha256));
        }
        let Some(version) = version.filter(|_| !files.is_empty()) else {
            return Err(Problem::new(format!("`{shown}` takes {name} from a directory or a repository"))
                .help(NEEDS_A_PORT));
        };
        all.push(Locked { name, version, files });
    }
    Ok((all, document.tool.loongsmith))
}

pub fn write(pins: &[Pin], own: &Own, python: Python) -> String {
    let package = |pin: &Pin| {
        let file = File {
            name: Some(pin.file.clone()),
            url: pin.url.clone(),
            path: pin.url.is_none().then(|| pin.file.clone()),
            hashes: [("sha256".to_owned(), pin.sha256.to_string())].into(),
        };
        let (sdist, wheels) = if pin.is_source() { (Some(file), Vec::new()) } else { (None, vec![file]) };
        Package {
            name: pin.name.clone(),
            version: Some(pin.version.clone()),
            marker: None,
            sdist,
            archive: None,
            wheels,
        }
    };
    let document = Document {
        lock_version: "1.0".to_owned(),
        created_by: "loongsmith".to_owned(),
        requires_python: Some(format!("=={python}.*")),
        environments: Vec::new(),
        packages: pins.iter().map(package).collect(),
        tool: Tools { loongsmith: Some(own.clone()) },
    };
    toml::to_string(&document).expect("plain data with text for keys")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str, python: &str) -> Result<Vec<String>> {
        let dir = tempfile::tempdir().unwrap();
        files::write(&dir.path().join(FILE), text)?;
        let (locked, _) = read(&dir.path().join(FILE), Python::from_version(python).unwrap())?;
        Ok(locked.iter().flat_map(|one| &one.files).map(|listed| listed.file.clone()).collect())
    }

    #[test]
    fn our_lock_is_read_back_for_its_own_python_alone() {
        let (name, version) = ("a".parse().unwrap(), "1".parse().unwrap());
        let pin =
            Pin { name, version, file: "a-1-py3-none-any.whl".into(), url: None, sha256: Sha256::of("") };
        let text = write(&[pin], &Own::default(), Python::from_version("3.11").unwrap());
        assert_eq!(names(&text, "3.11").unwrap(), ["a-1-py3-none-any.whl"]);
        assert!(names(&text, "3.13").unwrap_err().message.contains("is not for Python 3.13"));
    }

    #[test]
    fn another_tools_markers_are_the_targets() {
        let package = |name: &str, cpu: &str| {
            format!(
                "[[packages]]\r\nname = '{name}'\r\nversion = '1'\r\nmarker = \"platform_machine == '{cpu}'\"\r\n\
                 sdist = {{ url = 'https://a.example/{name}-1.tar.gz', upload-time = 2026-01-01T00:00:00Z, hashes = {{}} }}\r\n"
            )
        };
        let packages = package("a", "x86_64") + &package("b", "loongarch64");
        assert_eq!(
            names(&format!("\u{feff}lock-version = '1.0'\r\n{packages}"), "3.13").unwrap(),
            ["b-1.tar.gz"]
        );
        assert!(names(&format!("lock-version = '2.0'\n{packages}"), "3.13").is_err());
    }
}
