//! Requirements files, read as pip reads them.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use loongsmith_base::{Result, Sha256, files, redact};
use loongsmith_build::source::pypi::{PipConfig, location};
use loongsmith_report::Problem;
use loongsmith_wheel::{
    PackageName, Requirement, WheelName, is_distribution, parse_requirement, sdist_version,
};
use regex::{Captures, Regex};
use url::Url;

const MAX_FILE_SIZE: u64 = 16 << 20;
const MAX_FILES: usize = 100;
pub const NEEDS_A_PORT: &str =
    "write a port of it with `loongsmith init`, pass that with `--port`, and require it by name";

static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(^|\s)#.*").expect("it is valid"));
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{([A-Z0-9_]+)\}").expect("it is valid"));
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"("[^"]*"|'[^']*'|\S)+"#).expect("it is valid"));

#[derive(Debug, Clone)]
pub struct Line {
    pub requirement: Requirement,
    /// The archive that it names, in place of a version from an index.
    pub archive: Option<Url>,
    pub hashes: Vec<Sha256>,
    /// Its file and line, for errors.
    pub place: String,
}

#[derive(Debug, Default)]
pub struct Requirements {
    pub(crate) lines: Vec<Line>,
    pub(crate) constraints: Vec<Line>,
    /// A `pylock.toml`, which stands for all the rest.
    pub(crate) lock: Option<PathBuf>,
    pub(crate) pre_releases: bool,
    pub(crate) only_binary: BTreeSet<String>,
    pub(crate) no_binary: BTreeSet<String>,
    index: Option<Url>,
    extra_indexes: Vec<Url>,
    find_links: Vec<Url>,
    trusted_hosts: Vec<String>,
    no_index: bool,
}

pub fn file_name(url: &Url) -> String {
    let last = url.path_segments().and_then(|mut parts| parts.next_back()).unwrap_or_default();
    url::form_urlencoded::parse(last.replace('+', "%2B").as_bytes()).map(|(name, _)| name).collect()
}

/// A URL, or a path from the directory `base`.
fn locate(text: &str, base: &Path) -> Result<Url> {
    let beside = base.join(text.replace('\\', "/"));
    if beside.exists() { location(&beside.to_string_lossy()) } else { location(text) }
}

/// `NAME==VERSION`, from the name of a wheel or a source distribution.
fn pin_of(archive: &Url) -> Option<(PackageName, String)> {
    let file = file_name(archive);
    let of_sdist = || {
        let name = file.rsplit_once('-')?.0.parse().ok()?;
        sdist_version(&file, &name).map(|version| (name, version))
    };
    let (name, version) =
        WheelName::parse(&file).map(|wheel| (wheel.project, wheel.version)).or_else(of_sdist)?;
    Some((name, format!("=={version}")))
}

impl Requirements {
    /// `files` and `constraints` are those of `-r` and `-c`, and `arguments` are single requirements.
    pub fn read(files: &[PathBuf], constraints: &[PathBuf], arguments: &[String]) -> Result<Self> {
        let (mut all, mut seen) = (Self::default(), Vec::new());
        for (list, is_constraint) in [(files, false), (constraints, true)] {
            list.iter().try_for_each(|file| all.add_file(file, is_constraint, &mut seen))?;
        }
        for argument in arguments {
            let line = parse_line(argument.trim(), Path::new("."), "the command line");
            all.lines.push(line.map_err(|problem| problem.during("the command line"))?);
        }
        match (&all.lock, all.lines.is_empty()) {
            (None, true) => {
                Err(Problem::new("there is no requirement")
                    .help("name one, or give `-r` a file that has some"))
            }
            (Some(lock), _) if seen.len() > 1 || !arguments.is_empty() => {
                Err(Problem::new(format!("`{}` is a lock, so nothing can be added to it", lock.display()))
                    .help("give the lock alone, or the requirements that it was made from"))
            }
            _ => Ok(all),
        }
    }

    fn add_file(&mut self, file: &Path, is_constraint: bool, seen: &mut Vec<(PathBuf, bool)>) -> Result<()> {
        if !file.exists() || file.is_dir() {
            return Err(Problem::new(format!(
                "there is no requirements file `{}`",
                redact::text(&file.to_string_lossy())
            ))
            .help("check the path; download a file that is named by its URL"));
        }
        let identity = (file.canonicalize().unwrap_or_else(|_| file.to_owned()), is_constraint);
        if seen.contains(&identity) {
            return Ok(());
        }
        seen.push(identity);
        if seen.len() > MAX_FILES {
            return Err(
                Problem::new(format!("there are more than {MAX_FILES} requirements files")).help("join some")
            );
        }
        if file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            self.lock = Some(file.to_owned());
            return Ok(());
        }
        let (text, base) = (files::read_lossy(file, MAX_FILE_SIZE)?, file.parent().unwrap_or(Path::new(".")));
        let text = text.replace("\r\n", "\n");
        let mut lines = text.split(['\n', '\r']).zip(1..);
        while let Some((first, number)) = lines.next() {
            let mut joined = first.to_owned();
            while joined.ends_with('\\') && !first.trim_start().starts_with('#') {
                joined.pop();
                let next = lines.next().map_or("", |(line, _)| line);
                joined += if next.trim_start().starts_with('#') { "" } else { next };
            }
            let value = |found: &Captures| std::env::var(&found[1]).unwrap_or_else(|_| found[0].to_owned());
            let line = VARIABLE.replace_all(COMMENT.replace(&joined, "").trim(), value).into_owned();
            let place = format!("{}:{number}", file.display());
            if line.starts_with('-') {
                self.add_options(&line, base, is_constraint, seen)
                    .map_err(|problem| problem.during(&place))?;
            } else if !line.is_empty() {
                let line = parse_line(&line, base, &place).map_err(|problem| problem.during(&place))?;
                if is_constraint { &mut self.constraints } else { &mut self.lines }.push(line);
            }
        }
        Ok(())
    }

    fn add_options(
        &mut self,
        line: &str,
        base: &Path,
        is_constraint: bool,
        seen: &mut Vec<(PathBuf, bool)>,
    ) -> Result<()> {
        for (option, value) in options(line) {
            let names = || {
                value
                    .split(',')
                    .map(|name| name.parse::<PackageName>().map_or(name.to_owned(), |it| it.to_string()))
            };
            match &*option {
                "-r" | "--requirement" => {
                    self.add_file(&base.join(value.replace('\\', "/")), is_constraint, seen)?
                }
                "-c" | "--constraint" => self.add_file(&base.join(value.replace('\\', "/")), true, seen)?,
                "-i" | "--index-url" => {
                    (self.index, self.extra_indexes) = (Some(locate(&value, base)?), Vec::new())
                }
                "--extra-index-url" => self.extra_indexes.push(locate(&value, base)?),
                "-f" | "--find-links" => self.find_links.push(locate(&value, base)?),
                "--trusted-host" => self.trusted_hosts.push(value.to_lowercase()),
                "--no-index" => self.no_index = true,
                "--pre" => self.pre_releases = true,
                "--only-binary" => self.only_binary.extend(names()),
                "--no-binary" => self.no_binary.extend(names()),
                // Hashes are checked wherever they are given, and the other two choose among another machine's wheels.
                "--require-hashes" | "--prefer-binary" | "--use-feature" => {}
                "-e" | "--editable" => {
                    return Err(Problem::new("an editable project has no wheel to ship").help(NEEDS_A_PORT));
                }
                _ => {
                    return Err(Problem::new(format!("`{option}` is no option of a requirements file"))
                        .help("remove it"));
                }
            }
        }
        Ok(())
    }

    /// Lays the files' own settings over the user's.
    pub(crate) fn apply_to(&self, config: &mut PipConfig) {
        if let Some(index) = &self.index {
            config.indexes = vec![index.clone()];
        }
        config.indexes.extend_from_slice(&self.extra_indexes);
        config.find_links.extend_from_slice(&self.find_links);
        config.trusted_hosts.extend_from_slice(&self.trusted_hosts);
        if self.no_index {
            config.indexes.clear();
        }
    }

    /// Changes with all that they say, and with the local files that they name.
    pub(crate) fn checksum(&self) -> Result<Sha256> {
        let lines = |lines: &[Line]| {
            Vec::from_iter(lines.iter().map(|line| {
                format!("{} {:?} {:?}", line.requirement, line.archive.as_ref().map(Url::as_str), line.hashes)
            }))
        };
        let Self { pre_releases, only_binary, no_binary, index, extra_indexes, find_links, no_index, .. } =
            self;
        let places = Vec::from_iter(index.iter().chain(extra_indexes).chain(find_links).map(Url::as_str));
        let settings = (pre_releases, only_binary, no_binary, places, no_index);
        let mut text = format!("{:?} {:?} {settings:?}", lines(&self.lines), lines(&self.constraints));
        let archives =
            self.lines.iter().filter_map(|line| line.archive.as_ref()).filter(|url| url.scheme() == "file");
        for file in archives.filter_map(|url| url.to_file_path().ok()).chain(self.lock.clone()) {
            text += Sha256::of_file(&file)?.as_str();
        }
        // It goes into the lock, where it must not help to guess a password.
        Ok(Sha256::of(redact::text(&text) + &local_files(find_links)))
    }
}

/// The names, sizes and times of the files in those of these places that are local directories.
pub fn local_files(places: &[Url]) -> String {
    let dirs = places.iter().filter(|url| url.scheme() == "file").filter_map(|url| url.to_file_path().ok());
    let stamp = |entry: std::fs::DirEntry| {
        let file = entry.path().metadata().ok()?;
        Some(format!("{:?} {} {:?}", entry.file_name(), file.len(), file.modified().ok()))
    };
    let entries = dirs.flat_map(|dir| dir.read_dir().into_iter().flatten().flatten());
    let archives = entries.filter(|entry| is_distribution(&entry.file_name().to_string_lossy()));
    BTreeSet::from_iter(archives.filter_map(stamp)).into_iter().collect()
}

/// Each option with its value, however the two are joined.
fn options(text: &str) -> Vec<(String, String)> {
    let mut words = WORD.find_iter(text).map(|word| word.as_str().replace(['"', '\''], "")).peekable();
    let mut found = Vec::new();
    while let Some(word) = words.next() {
        let (option, value) = match word.split_once('=').filter(|_| word.starts_with("--")) {
            Some(parts) => parts,
            None if word.starts_with("--") => (&*word, ""),
            None => word.split_at_checked(2).unwrap_or((&word, "")),
        };
        let following = words.next_if(|next| value.is_empty() && !next.starts_with('-'));
        found.push((option.to_owned(), following.unwrap_or_else(|| value.to_owned())));
    }
    found
}

fn parse_line(line: &str, base: &Path, place: &str) -> Result<Line> {
    let start = WORD
        .find_iter(line)
        .find(|word| word.as_str().starts_with("--"))
        .map_or(line.len(), |word| word.start());
    let (text, rest) = line.split_at(start);
    let mut hashes = Vec::new();
    for (option, value) in options(rest) {
        match (&*option, value.strip_prefix("sha256:")) {
            ("--hash", Some(digits)) => hashes.push(digits.parse().map_err(Problem::new)?),
            ("--hash", None) => {
                return Err(Problem::new("only SHA-256 hashes are read").help("write `--hash=sha256:…`"));
            }
            _ => {
                return Err(Problem::new(format!("`{option}` has no effect on a requirement here"))
                    .help("give the backend's settings as the project's `args` in a table, and pass that with `--table`"));
            }
        }
    }
    let (target, marker) =
        text.split_once(';').map_or((text, String::new()), |(target, rest)| (target, format!("; {rest}")));
    let target = target.trim();
    let is_path = target.starts_with(['.', '/']) || is_distribution(target);
    let (name, place_of_archive) = match target.split_once('@').filter(|(name, _)| !name.contains([':', '/']))
    {
        Some((name, url)) => (Some(name.trim()), Some(url.trim())),
        None => (None, (is_path || target.contains("://")).then_some(target)),
    };
    // pip takes such a path from the current directory, and people often mean the file's.
    let from = |text: &str| locate(text, if Path::new(text).exists() { Path::new(".") } else { base });
    let archive = place_of_archive.map(from).transpose()?;
    let text = match &archive {
        None => text.to_owned(),
        Some(url) => {
            hashes.extend(
                url.fragment().and_then(|fragment| fragment.strip_prefix("sha256=")?.parse::<Sha256>().ok()),
            );
            let (project, version) = pin_of(url).ok_or_else(|| {
                Problem::new(format!("`{}` is not a wheel or a source distribution", redact::text(target)))
                    .help(NEEDS_A_PORT)
            })?;
            format!("{}{version}{marker}", name.unwrap_or(project.as_ref()))
        }
    };
    let requirement = parse_requirement(text.trim()).map_err(|error| {
        Problem::new(redact::text(&error.to_string())).help("write it as pip takes it, such as `numpy>=2`")
    })?;
    Ok(Line { requirement, archive, hashes, place: place.to_owned() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(files: &[(&str, &[u8])]) -> Result<Requirements> {
        let dir = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| files::write(&dir.path().join(name), text).unwrap());
        Requirements::read(&[dir.path().join(files[0].0)], &[], &[])
    }

    fn shown(lines: &[Line]) -> Vec<String> {
        lines.iter().map(|line| line.requirement.to_string()).collect()
    }

    #[test]
    fn files_are_read_as_pip_reads_them() {
        let hash = Sha256::of("");
        let top = format!(
            "\u{feff}# 注释 \\\r\nFlask[Async] >= 3 # why\r\n-r '子 目录/more.txt'\r\n-cpins.txt\r\n\
             six==1.16.0 \\\r\n  --hash=sha256:{hash} \\\r\n  # via x\r\n--only-binary Py_Yaml,b --pre\r\n\
             a ; os_name == 'x --y'\r\n"
        );
        let utf_16: Vec<_> = "\u{feff}-r ../top.txt\r\ndemo[x] @ https://a.example/Demo-1.0%2Bb.tar.gz"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        let all =
            read(&[("top.txt", top.as_bytes()), ("子 目录/more.txt", &utf_16), ("pins.txt", b"click<9")])
                .unwrap();
        assert_eq!(
            shown(&all.lines),
            ["flask[async]>=3", "demo[x]==1.0+b", "six==1.16.0", "a ; os_name == 'x --y'"]
        );
        assert_eq!(
            (shown(&all.constraints), &all.lines[2].hashes),
            (vec!["click<9".to_owned()], &vec![hash])
        );
        assert!(
            all.pre_releases
                && all.only_binary.contains("py-yaml")
                && all.lines[2].place.ends_with("top.txt:5")
        );
    }

    #[test]
    fn an_error_has_its_line_and_no_password() {
        for (line, words) in [
            ("six >>1", "not a valid requirement"),
            ("-e .", "editable"),
            ("--frobnicate", "no option"),
            ("-r gone.txt", "no requirements file"),
            ("six --hash=md5:0", "only SHA-256"),
            ("a @ git+https://me:hunter2@a.example/a.git", "--port"),
            ("git+https://me:hunter2@a.example/a.git#egg=a", "--port"),
        ] {
            let error = read(&[("r.txt", format!("\n{line}").as_bytes())]).unwrap_err().to_string();
            assert!(
                error.contains("r.txt:2: ") && error.contains(words) && !error.contains("hunter2"),
                "{error}"
            );
        }
    }
}
