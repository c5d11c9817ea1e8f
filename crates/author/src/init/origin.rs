//! Where a new port's source comes from: it is fetched once, to be pinned and looked at.

use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
};

use loongsmith_archive as archive;
use loongsmith_base::{Cache, Result, Sha256, process, redact, shell};
use loongsmith_build::source;
use loongsmith_recipe::RECIPE;
use loongsmith_report::Problem;
use loongsmith_toolchain::host;

use super::{
    suite::Suite,
    text::{list, quoted},
};

#[derive(Default)]
pub struct Origin {
    /// The unpacked source.
    pub tree: PathBuf,
    /// Its `[[source]]` tables.
    pub tables: String,
    pub is_local: bool,
    /// What its place or file is called.
    pub name: String,
    pub version: Option<String>,
    /// The driver, if the origin implies one.
    pub driver: Option<&'static str>,
    pub packages: Vec<String>,
    /// Shipped ports that are linked in, and those that are loaded.
    pub build_depends: Vec<String>,
    pub depends: Vec<String>,
    /// Debian's source packages of the other libraries that it needs.
    pub libraries: BTreeSet<String>,
    /// More `args` for the step, and the suite, where these are known of this very source.
    pub args: Vec<String>,
    pub suite: Option<Suite>,
    pub notes: Vec<String>,
}

/// A file's name without the endings of an archive.
pub fn stem(file: &str) -> Option<&str> {
    let endings = [".tar.gz", ".tar.xz", ".tar.bz2", ".tar.zst", ".tgz", ".tar", ".zip", ".crate"];
    let ending = endings.iter().find(|ending| file.to_ascii_lowercase().ends_with(*ending))?;
    Some(&file[..file.len() - ending.len()])
}

/// `hello-2.12` is `hello` and `2.12`.
pub fn name_and_version(stem: &str) -> (&str, Option<&str>) {
    let version_at = |at: usize| {
        let rest = stem[at..].trim_start_matches('v');
        rest.starts_with(|c: char| c.is_ascii_digit()).then_some(rest)
    };
    let bare = version_at(0)
        .filter(|rest| rest.contains('.') && !rest.contains(['-', '_']))
        .map(|rest| ("", Some(rest)));
    let split =
        || stem.match_indices(['-', '_']).find_map(|(at, _)| Some((&stem[..at], Some(version_at(at + 1)?))));
    bare.or_else(split).unwrap_or((stem, None))
}

impl Origin {
    fn named(stem: &str) -> Self {
        let (name, version) = name_and_version(stem);
        Self { name: name.to_owned(), version: version.map(str::to_owned), ..Self::default() }
    }

    pub fn directory(source: &Path, out: Option<&Path>) -> Result<Self> {
        let tree = fs_err::canonicalize(source)?;
        let port = match out {
            Some(out) => fs_err::create_dir_all(out).and_then(|()| fs_err::canonicalize(out))?,
            None => tree.clone(),
        };
        let shared = tree.components().zip(port.components()).take_while(|(one, other)| one == other).count();
        let climb = port.components().skip(shared).map(|_| Component::ParentDir);
        let path: PathBuf = climb.chain(tree.components().skip(shared)).collect();
        let path = Some(shell::text(&path)?).filter(|path| !path.is_empty()).unwrap_or(".");
        // Otherwise each edit of the recipe would be a change of the source.
        let own = match port.strip_prefix(&tree).ok().map(shell::text).transpose()? {
            Some(own) => {
                list("exclude", [loongsmith_base::glob::escape(if own.is_empty() { RECIPE } else { own })])
            }
            None => String::new(),
        };
        let named = Self::named(&tree.file_name().unwrap_or_default().to_string_lossy());
        Ok(Self {
            tables: format!("[[source]]\npath = {}\n{own}", quoted(path)),
            tree,
            is_local: true,
            ..named
        })
    }

    /// An archive that `keys` locate. It is moved to the store, so that the first build need not fetch it.
    pub fn archive(cache: &Cache, file: &Path, name: &str, keys: &str, scratch: &Path) -> Result<Self> {
        let sha256 = Sha256::of_file(file)?;
        let stored = cache.store().admit(file, &sha256, name)?;
        let mut origin = Self::unpacked(&stored, name, scratch)?;
        origin.tables = format!("[[source]]\n{keys}\nfile = {}\nsha256 = \"{sha256}\"\n", quoted(name));
        Ok(origin)
    }

    pub fn unpacked(file: &Path, name: &str, scratch: &Path) -> Result<Self> {
        let mut tree = scratch.join("tree");
        archive::unpack(file, name, &tree, 0)?;
        let mut origin = Self::named(stem(name).unwrap_or(name));
        let entries: Vec<_> = fs_err::read_dir(&tree)?.flatten().collect();
        if let [only] = &entries[..]
            && only.file_type()?.is_dir()
        {
            tree = only.path();
            // A forge names its archives after the tag alone.
            if origin.name.is_empty() {
                origin.name = Self::named(&only.file_name().to_string_lossy()).name;
            }
        }
        Ok(Self { tree, ..origin })
    }

    pub fn url(cache: &Cache, url: &str, scratch: &Path) -> Result<Self> {
        let (shown, file) = (redact::without_userinfo(url), scratch.join("download"));
        if !url.starts_with("file:") {
            cache.go_online(&shown)?;
        }
        source::curl::Request::new(url)
            .save(cache, &file)
            .map_err(|problem| problem.help("check the URL and the network"))?;
        let name = shown.split('?').next().and_then(|path| path.split('/').rfind(|part| !part.is_empty()));
        let keys = format!("url = {}", quoted(&shown));
        let mut origin =
            Self::archive(cache, &file, name.unwrap_or("source"), &keys, scratch).map_err(|problem| {
                problem.help("give the URL of an archive; that of a git repository starts with `git+`")
            })?;
        origin.notes.push(
            "the checksum is that of what was fetched just now: compare it with the authors'".to_owned(),
        );
        Ok(origin)
    }

    pub fn git(cache: &Cache, url: &str, reference: Option<&str>, scratch: &Path) -> Result<Self> {
        let shown = redact::without_userinfo(url);
        if !url.starts_with("file:") {
            cache.go_online(&shown)?;
        }
        host::need(cache, &[host::GIT])?;
        let mut command = source::git::command();
        let listing = process::capture(
            command.args(["ls-remote", "--symref", "--", url]),
            &format!("cannot read {shown}"),
        )?;
        let find = |wanted: &str| {
            let rows = listing.lines().filter_map(|line| line.split_once('\t'));
            rows.filter(|(_, name)| *name == wanted).map(|(value, _)| value).next()
        };
        let name = reference.or_else(|| find("HEAD")?.strip_prefix("ref: refs/heads/")).unwrap_or("HEAD");
        let found = [("tag", format!("refs/tags/{name}")), ("branch", format!("refs/heads/{name}"))]
            .into_iter()
            .find_map(|(key, full)| Some((key, find(&format!("{full}^{{}}")).or(find(&full))?, full)));
        let (key, commit, full) = found.ok_or_else(|| {
            Problem::new(format!("{shown} has no tag or branch `{name}`"))
                .help("name one after a `#` at the URL's end")
        })?;
        let urls = [url.to_owned().try_into().map_err(Problem::new)?];
        let download = source::git::fetch(cache, &[], &urls, &full, commit, Path::new("."))?;
        let mut origin = Self::unpacked(&cache.store().path(&download.sha256), &download.name, scratch)?;
        let path = shown.trim_end_matches('/').trim_end_matches(".git");
        origin.name = path.rsplit(['/', ':']).next().unwrap_or_default().to_owned();
        origin.version =
            name.find(|c: char| c.is_ascii_digit()).filter(|_| key == "tag").map(|at| name[at..].to_owned());
        origin.tables = format!(
            "[[source]]\ngit = {}\n{key} = {}\ncommit = {}\n",
            quoted(&shown),
            quoted(name),
            quoted(commit)
        );
        if origin.tree.join(".gitmodules").exists() {
            origin
                .notes
                .push("it has submodules: add a `[[source]]` for each that the build needs".to_owned());
        }
        Ok(origin)
    }
}
