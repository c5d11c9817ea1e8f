//! A source distribution from the index that the user's pip would use.
//!
//! `pip download` is no way to get one: it runs the package's build code, outside any sandbox.

use std::{path::Path, process::Command};

use loongsmith_base::{Cache, Result, Sha256, files, process, redact};
use loongsmith_report::Problem;
use loongsmith_toolchain::host;

use super::{curl, fetch_url, first_that_works};

const PAGE_LIMIT: u64 = 64 << 20;

pub fn pip(cache: &Cache, arguments: &[&str], failure: &str) -> Result<String> {
    let found = ["pip3", "pip"].into_iter().find(|name| host::find(name).is_some());
    if found.is_none() {
        host::need(cache, &[host::Program { name: "pip3", package: "python3-pip" }])?;
    }
    let mut command = Command::new(found.unwrap_or("pip3"));
    process::capture(command.args(arguments).env("COLUMNS", "1000"), failure)
}

/// One setting out of `pip config list`, split into its words.
fn setting(listing: &str, name: &str) -> Vec<String> {
    let in_section = |section: &str| {
        listing.lines().find_map(|line| line.strip_prefix(&format!("{section}.{name}='"))?.strip_suffix('\''))
    };
    let value = [":env:", "download", "global"].into_iter().find_map(in_section).unwrap_or_default();
    value.replace("\\n", " ").split_whitespace().map(str::to_owned).collect()
}

/// Where pip would look for a project.
struct Places {
    folders: Vec<String>,
    pages: Vec<String>,
    /// For curl.
    options: Vec<String>,
}

/// A project's name as an index spells it.
pub fn normalised(project: &str) -> String {
    project
        .to_lowercase()
        .split(['-', '_', '.'])
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("-")
}

fn places(cache: &Cache, project: &str) -> Result<Places> {
    let ask = |arguments: &[&str]| pip(cache, arguments, "cannot read pip's settings");
    let listing = ask(&["config", "list"])?;
    let mut indexes = setting(&listing, "index-url");
    if indexes.is_empty() {
        let help = ask(&["download", "--help"])?;
        let default = help
            .split_once("--index-url")
            .and_then(|(_, rest)| rest.split_once("(default ")?.1.split_once(')'));
        indexes.extend(default.map(|(url, _)| url.split_whitespace().collect()));
    }
    indexes.extend(setting(&listing, "extra-index-url"));
    if setting(&listing, "no-index")
        .iter()
        .any(|value| ["1", "true", "yes", "on"].contains(&&*value.to_lowercase()))
    {
        indexes.clear();
    }
    let mut options = Vec::new();
    for (name, flag) in [("cert", "--cacert"), ("client-cert", "--cert"), ("proxy", "--proxy")] {
        options.extend(
            Some(setting(&listing, name).join(" "))
                .filter(|value| !value.is_empty())
                .into_iter()
                .flat_map(|value| [flag.to_owned(), value]),
        );
    }
    let project = normalised(project);
    let (pages, folders): (Vec<_>, Vec<_>) =
        setting(&listing, "find-links").into_iter().partition(|place| place.starts_with("http"));
    let indexes = indexes.iter().map(|index| format!("{}/{project}/", index.trim_end_matches('/')));
    Ok(Places { folders, pages: indexes.chain(pages).collect(), options })
}

/// The files that a page of a simple index lists.
fn read_page(cache: &Cache, page: &str, options: &[String]) -> Result<Vec<Listed>> {
    let scratch = cache.scratch()?;
    let saved = scratch.path().join("page");
    let reached = curl(cache, page, options, &saved)?;
    Ok(links(&files::read_lossy(&saved, PAGE_LIMIT)?, &reached))
}

/// Downloads the file that `choose` picks from all that the user's indexes have of the project, and returns its name.
pub fn download(
    cache: &Cache,
    project: &str,
    choose: impl Fn(Vec<Listed>) -> Result<Listed>,
    to: &Path,
) -> Result<String> {
    let Places { folders, pages, options } = places(cache, project)?;
    let entries =
        folders.iter().flat_map(|folder| Path::new(folder.trim_start_matches("file://")).read_dir());
    let local = entries.flatten().flatten().filter_map(|entry| {
        let url = format!("file://{}", std::path::absolute(entry.path()).ok()?.to_str()?);
        Some(Listed { file: entry.file_name().into_string().ok()?, url, is_yanked: false })
    });
    let (mut all, mut failure) = (Vec::from_iter(local), None);
    for page in pages {
        read_page(cache, &page, &options)
            .map_or_else(|problem| failure = Some(problem), |listed| all.extend(listed));
    }
    let chosen = choose(all)
        .map_err(|problem| problem.note(failure.map(|why| why.to_string()).unwrap_or_default()))?;
    curl(cache, &chosen.url, &options, to).map(|_| chosen.file)
}

pub fn fetch(cache: &Cache, project: &str, file: &str, sha256: &Sha256) -> Result<()> {
    let Places { folders, pages, options } = places(cache, project)?;
    let mut local = folders.iter().map(|folder| Path::new(folder.trim_start_matches("file://")).join(file));
    if let Some(found) = local.find(|path| Sha256::of_file(path).is_ok_and(|sum| sum == *sha256)) {
        let scratch = cache.scratch()?;
        fs_err::copy(found, scratch.path().join("copy"))?;
        return cache.store().admit(&scratch.path().join("copy"), sha256, file).map(drop);
    }
    first_that_works(cache, pages, |page| {
        let listed = read_page(cache, &page, &options)?.into_iter().find(|listed| listed.file == file);
        let listed = listed.ok_or_else(|| {
            Problem::new(format!("{} does not list `{file}`", redact::text(&page)))
                .help("check `pypi` and `file` in port.toml")
        })?;
        fetch_url(cache, &listed.url, &options, sha256)
    })
}

/// One file of a project.
pub struct Listed {
    pub file: String,
    url: String,
    pub is_yanked: bool,
}

fn links(html: &str, page: &str) -> Vec<Listed> {
    let link = |anchor: &str| {
        let link =
            anchor.split_once("href=")?.1.get(1..)?.split(['"', '\'', '#']).next()?.replace("&amp;", "&");
        let file = link.split('?').next()?.rsplit('/').next()?.replace("%2B", "+");
        let (scheme, rest) = page.split_once("://")?;
        let url = if link.starts_with("https://") || link.starts_with("http://") {
            link
        } else if link.starts_with("//") {
            format!("{scheme}:{link}")
        } else if link.starts_with('/') {
            format!("{scheme}://{}{link}", rest.split('/').next()?)
        } else {
            format!("{}/{link}", page.rsplit_once('/')?.0)
        };
        Some(Listed { file, url, is_yanked: anchor.contains("data-yanked") })
    };
    html.split('<').filter_map(link).collect()
}
