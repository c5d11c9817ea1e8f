//! A source distribution from the index that the user's pip would use.
//!
//! `pip download` is no way to get one: it runs the package's build code, outside any sandbox.

use std::path::Path;

use loongsmith_base::{Cache, Result, Sha256, files, redact};
use loongsmith_report::Problem;
use url::Url;

pub use super::pip_config::{PipConfig, location, pip};
use super::{curl::Response, download::first_that_works};

const MAX_PAGE_SIZE: u64 = 64 << 20;
const CHECK_SETTINGS: &str =
    "check the network, and `index-url`, `cert`, `trusted-host` and `proxy` in `pip config list`";

/// One file of a project.
#[derive(Clone)]
pub struct Listed {
    pub file: String,
    pub url: Url,
    /// As the index states it.
    pub sha256: Option<Sha256>,
    pub is_yanked: bool,
    pub requires_python: String,
}

impl Listed {
    /// A file of which no index says more.
    pub fn new(file: String, url: Url, sha256: Option<Sha256>) -> Self {
        Self { file, url, sha256, is_yanked: false, requires_python: String::new() }
    }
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

/// The pages and directories in which pip would look for the project, the local ones first.
fn pages(config: &PipConfig, project: &str) -> Vec<Url> {
    let mut pages = config.find_links.clone();
    for mut page in config.indexes.iter().cloned() {
        let file = if page.scheme() == "file" { "index.html" } else { "" };
        page.set_path(&format!("{}/{}/{file}", page.path().trim_end_matches('/'), normalised(project)));
        pages.push(page);
    }
    pages.sort_by_key(|page| page.scheme() != "file");
    pages
}

/// The files that a page or directory lists. One that does not exist lists none.
fn list(cache: &Cache, config: &PipConfig, page: &Url) -> Result<Vec<Listed>> {
    if page.scheme() == "file"
        && let Ok(dir) = page.to_file_path()
        && dir.is_dir()
    {
        let listed = |entry: fs_err::DirEntry| {
            let url = Url::from_file_path(entry.path()).ok()?;
            Some(Listed::new(entry.file_name().into_string().ok()?, url, None))
        };
        return Ok(fs_err::read_dir(dir)?.flatten().filter_map(listed).collect());
    }
    let scratch = cache.scratch()?;
    let saved = scratch.path().join("page");
    match config.request(page).send(cache, &saved).map_err(|problem| problem.help(CHECK_SETTINGS))? {
        Response::Saved(reached) => {
            let base = reached.parse().unwrap_or_else(|_| page.clone());
            Ok(links(&files::read_lossy(&saved, MAX_PAGE_SIZE)?, base))
        }
        Response::NotFound(_) => Ok(Vec::new()),
    }
}

/// All that the indexes have of the project. Nobody knows what one that cannot be read has, so that is an error.
pub fn list_all(cache: &Cache, config: &PipConfig, project: &str) -> Result<Vec<Listed>> {
    Ok(pages(config, project)
        .iter()
        .map(|page| list(cache, config, page))
        .collect::<Result<Vec<_>>>()?
        .concat())
}

/// Downloads the file that `choose` picks from all that the user's indexes have of the project, and returns its name.
pub fn download(
    cache: &Cache,
    project: &str,
    choose: impl Fn(Vec<Listed>) -> Result<Listed>,
    to: &Path,
) -> Result<String> {
    let config = PipConfig::read(cache)?;
    let (mut all, mut failures) = (Vec::new(), Vec::new());
    for page in pages(&config, project) {
        match list(cache, &config, &page) {
            Ok(listed) => all.extend(listed),
            Err(problem) => failures.push(problem),
        }
    }
    // Nobody knows what an index that could not be read has.
    let chosen = choose(all).map_err(|nothing| failures.first().cloned().unwrap_or(nothing))?;
    for failure in failures {
        cache.reporter.say(&format!("warning: {}, which may list a newer version", failure.message));
    }
    config.request(&chosen.url).save(cache, to).map_err(|problem| problem.help(CHECK_SETTINGS))?;
    Ok(chosen.file)
}

pub fn fetch(cache: &Cache, project: &str, file: &str, sha256: &Sha256) -> Result<()> {
    let config = PipConfig::read(cache)?;
    let pages = pages(&config, project);
    // Each index is read only when those before it have not supplied the file.
    let attempts = pages.iter().filter_map(|page| match list(cache, &config, page) {
        Ok(all) => all.into_iter().find(|listed| listed.file == file).map(Ok),
        Err(problem) => Some(Err(problem)),
    });
    let mut attempts = attempts.peekable();
    if attempts.peek().is_none() {
        let pages: Vec<_> = pages.iter().map(|page| redact::text(page.as_str())).collect();
        return Err(Problem::new(format!("your package index does not list `{file}`")).note(pages.join("\n")));
    }
    first_that_works(cache, attempts, |listed| config.request(&listed?.url).store(cache, sha256))
}

/// The value of an attribute in the text of an HTML tag.
fn attribute(tag: &str, name: &str) -> Option<String> {
    let value = &tag[tag.to_ascii_lowercase().find(&format!("{name}="))? + name.len() + 1..];
    let value = match value.chars().next()? {
        quote @ ('"' | '\'') => value[1..].split(quote).next()?,
        _ => value.split([' ', '>']).next()?,
    };
    Some(value.replace("&gt;", ">").replace("&lt;", "<").replace("&amp;", "&"))
}

fn links(html: &str, mut base: Url) -> Vec<Listed> {
    let (is_local, mut all) = (base.scheme() == "file", Vec::new());
    for tag in html.split('<') {
        let Some(mut url) = attribute(tag, "href").and_then(|link| base.join(&link).ok()) else { continue };
        let sha256 = url.fragment().and_then(|fragment| fragment.strip_prefix("sha256=")?.parse().ok());
        url.set_fragment(None);
        if tag.to_ascii_lowercase().starts_with("base") {
            base = url;
        } else if is_local || ["http", "https"].contains(&url.scheme()) {
            let name = url.path().rsplit('/').next().unwrap_or_default();
            let file = percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned();
            if !file.contains('/') {
                let requires_python = attribute(tag, "data-requires-python").unwrap_or_default();
                all.push(Listed {
                    file,
                    url,
                    sha256,
                    is_yanked: tag.contains("data-yanked"),
                    requires_python,
                });
            }
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::links;

    #[test]
    fn links_resolve_as_in_a_browser_and_a_server_names_no_local_file() {
        let html = "<a href=\"../../f/a-1%2Bx.tar.gz#sha256=0\">a</a><A HREF=/b.zip data-yanked>b</A>\
                    <a href='file:///c.zip'>c</a><base href='//other.example/d/'><a href='e.zip?a=1&amp;b=2'>e</a>";
        let found: Vec<_> = links(html, "https://a.example/simple/p/".parse().unwrap())
            .iter()
            .map(|listed| format!("{} {} {}", listed.file, listed.url, listed.is_yanked))
            .collect();
        assert_eq!(
            found,
            [
                "a-1+x.tar.gz https://a.example/f/a-1%2Bx.tar.gz false",
                "b.zip https://a.example/b.zip true",
                "e.zip https://other.example/d/e.zip?a=1&b=2 false"
            ]
        );
    }
}
