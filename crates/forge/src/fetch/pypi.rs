//! A source distribution from the index that the user's pip would use.
//!
//! `pip download` is no way to get one: it runs the package's build code, outside any sandbox.

use std::{path::Path, process::Command};

use loongsmith_report::Problem;
use loongsmith_toolchain::{Home, Result, Sha256, files, host, process};

use super::{curl, fetch_url, first_that_works, without_password};

const PAGE_LIMIT: u64 = 64 << 20;

fn pip(home: &Home, arguments: &[&str]) -> Result<String> {
    let found = ["pip3", "pip"].into_iter().find(|name| host::find(name).is_some());
    if found.is_none() {
        host::need(home, &[host::Program { name: "pip3", package: "python3-pip" }])?;
    }
    let mut command = Command::new(found.unwrap_or("pip3"));
    process::capture(command.args(arguments).env("COLUMNS", "1000"), "cannot read pip's settings")
}

/// One setting out of `pip config list`, split into its words.
fn setting(listing: &str, name: &str) -> Vec<String> {
    let in_section = |section: &str| {
        listing.lines().find_map(|line| line.strip_prefix(&format!("{section}.{name}='"))?.strip_suffix('\''))
    };
    let value = [":env:", "download", "global"].into_iter().find_map(in_section).unwrap_or_default();
    value.replace("\\n", " ").split_whitespace().map(str::to_owned).collect()
}

pub fn fetch(home: &Home, project: &str, file: &str, sha256: &Sha256) -> Result<()> {
    let listing = pip(home, &["config", "list"])?;
    let mut indexes = setting(&listing, "index-url");
    if indexes.is_empty() {
        let help = pip(home, &["download", "--help"])?;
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
    let project = project
        .to_lowercase()
        .split(['-', '_', '.'])
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    let (pages, folders): (Vec<_>, Vec<_>) =
        setting(&listing, "find-links").into_iter().partition(|place| place.starts_with("http"));
    let mut local = folders.iter().map(|folder| Path::new(folder.trim_start_matches("file://")).join(file));
    if let Some(found) = local.find(|path| Sha256::of_file(path).is_ok_and(|sum| sum == *sha256)) {
        let scratch = home.scratch()?;
        fs_err::copy(found, scratch.path().join("copy"))?;
        return home.store().admit(&scratch.path().join("copy"), sha256, file).map(drop);
    }
    let pages =
        indexes.iter().map(|index| format!("{}/{project}/", index.trim_end_matches('/'))).chain(pages);
    first_that_works(home, pages, |page| {
        let scratch = home.scratch()?;
        let saved = scratch.path().join("page");
        let reached = curl(home, &page, &options, &saved)?;
        let url = link(&files::read_text(&saved, PAGE_LIMIT)?, &reached, file).ok_or_else(|| {
            Problem::new(format!("{} does not list `{file}`", without_password(&page)))
                .help("check `pypi` and `file` in port.toml")
        })?;
        fetch_url(home, &url, &options, sha256)
    })
}

/// The link to `file` on a page of a simple index.
fn link(html: &str, page: &str, file: &str) -> Option<String> {
    let links = html.split("href=").skip(1).filter_map(|rest| rest.get(1..)?.split(['"', '\'', '#']).next());
    let names_file = |link: &String| {
        link.split('?')
            .next()
            .and_then(|path| path.rsplit('/').next())
            .is_some_and(|name| name.replace("%2B", "+") == file)
    };
    let link = links.map(|link| link.replace("&amp;", "&")).find(names_file)?;
    let (scheme, rest) = page.split_once("://")?;
    Some(if link.starts_with("https://") || link.starts_with("http://") {
        link
    } else if link.starts_with("//") {
        format!("{scheme}:{link}")
    } else if link.starts_with('/') {
        format!("{scheme}://{}{link}", rest.split('/').next()?)
    } else {
        format!("{}/{link}", page.rsplit_once('/')?.0)
    })
}
