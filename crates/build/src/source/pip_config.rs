//! Where the user's pip looks for projects, and how it reaches those places.

use std::{path::Path, process::Command};

use loongsmith_base::{Cache, Result, process, redact};
use loongsmith_report::Problem;
use loongsmith_toolchain::host;
use url::Url;

use super::curl::Request;

pub fn pip(cache: &Cache, arguments: &[&str], failure: &str) -> Result<String> {
    let found = ["pip3", "pip"].into_iter().find(|name| host::find(name).is_some());
    if found.is_none() {
        host::need(cache, &[host::Program { name: "pip3", package: "python3-pip" }])?;
    }
    let mut command = Command::new(found.unwrap_or("pip3"));
    process::capture(command.args(arguments).env("COLUMNS", "1000"), failure)
}

#[derive(Clone)]
pub struct PipConfig {
    /// What `pip config list` prints.
    listing: String,
    pub indexes: Vec<Url>,
    pub find_links: Vec<Url>,
    pub trusted_hosts: Vec<String>,
}

/// One setting, which pip prints as a Python string.
fn setting(listing: &str, name: &str) -> Option<String> {
    let in_section = |section: &str| {
        let key = format!("{section}.{name}=");
        let quoted = listing.lines().find_map(|line| line.strip_prefix(&key))?;
        let value = quoted.get(1..quoted.len().checked_sub(1)?)?.replace(r"\n", " ").replace(r"\'", "'");
        Some(value.trim().to_owned()).filter(|value| !value.is_empty())
    };
    [":env:", "download", "global"].into_iter().find_map(in_section)
}

fn list(listing: &str, name: &str) -> Vec<String> {
    setting(listing, name).unwrap_or_default().split_whitespace().map(str::to_owned).collect()
}

/// pip takes a path wherever it takes a URL.
pub fn location(text: &str) -> Result<Url> {
    let url = if text.contains("://") || text.starts_with("file:") {
        Url::parse(text).ok()
    } else {
        let path = match (text.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => std::path::absolute(Path::new(text))?,
        };
        Url::from_file_path(path).ok()
    };
    url.ok_or_else(|| {
        Problem::new(format!("`{}` in pip's settings is not a URL", redact::text(text)))
            .help("correct it; `pip config debug` shows where it is set")
    })
}

impl PipConfig {
    pub fn read(cache: &Cache) -> Result<Self> {
        let ask = |arguments: &[&str]| pip(cache, arguments, "cannot read pip's settings");
        let listing = ask(&["config", "list"])?;
        let mut indexes = Vec::from_iter(setting(&listing, "index-url"));
        if indexes.is_empty() {
            let help = ask(&["download", "--help"])?;
            let default = help
                .split_once("--index-url")
                .and_then(|(_, rest)| rest.split_once("(default ")?.1.split_once(')'));
            indexes.extend(default.map(|(url, _)| url.split_whitespace().collect()));
        }
        indexes.extend(list(&listing, "extra-index-url"));
        let no_index = setting(&listing, "no-index").unwrap_or_default().to_lowercase();
        if ["1", "true", "t", "yes", "y", "on"].contains(&&*no_index) {
            indexes.clear();
        }
        Ok(Self {
            indexes: indexes.iter().map(|text| location(text)).collect::<Result<_>>()?,
            find_links: list(&listing, "find-links")
                .iter()
                .map(|text| location(text))
                .collect::<Result<_>>()?,
            trusted_hosts: list(&listing, "trusted-host"),
            listing,
        })
    }

    /// The value of an option such as `proxy`.
    pub fn setting(&self, name: &str) -> Option<String> {
        setting(&self.listing, name)
    }

    /// The file or directory of the certificate authorities that pip was told to trust.
    pub fn authorities(&self) -> Option<String> {
        self.setting("cert").or(std::env::var("REQUESTS_CA_BUNDLE").ok())
    }

    /// `url` with the credentials of the index on the same server, if it has none of its own.
    fn authenticated(&self, url: &Url) -> Url {
        let shared_path =
            |index: &&Url| index.path().bytes().zip(url.path().bytes()).take_while(|(a, b)| a == b).count();
        let index = (self.indexes.iter().chain(&self.find_links))
            .filter(|index| !index.username().is_empty() && index.origin() == url.origin())
            .max_by_key(shared_path);
        let mut url = url.clone();
        if let Some(index) = index
            && url.username().is_empty()
        {
            // These fail only for a URL with no host, and this one has the index's.
            let _ = (url.set_username(index.username()), url.set_password(index.password()));
        }
        url
    }

    fn is_trusted(&self, url: &Url) -> bool {
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or(0));
        let names = [host.to_owned(), format!("{host}:{port}")];
        self.trusted_hosts.iter().any(|trusted| names.contains(&trusted.to_lowercase()))
    }

    /// The request that pip would make for `url`.
    pub fn request(&self, url: &Url) -> Request {
        let mut request = Request::new(self.authenticated(url).as_str());
        if let Some(bundle) = self.authorities() {
            request = request.option(if Path::new(&bundle).is_dir() { "capath" } else { "cacert" }, &bundle);
        }
        for (name, option) in [("client-cert", "cert"), ("proxy", "proxy")] {
            if let Some(value) = setting(&self.listing, name) {
                request = request.option(option, &value);
            }
        }
        if self.is_trusted(url) { request.flag("insecure") } else { request }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn url(text: &str) -> Url {
        text.parse().unwrap()
    }

    #[test]
    fn the_environment_outranks_files_and_both_quotes_are_read() {
        let listing = ":env:.index-url=\"/it's here\"\n:env:.cert=''\nglobal.index-url='x'\nglobal.cert='c'\n\
                       global.trusted-host='\\na\\nb'\n";
        assert_eq!(setting(listing, "index-url").unwrap(), "/it's here");
        assert_eq!(setting(listing, "cert").unwrap(), "c");
        assert_eq!(list(listing, "trusted-host"), ["a", "b"]);
    }

    #[test]
    fn credentials_and_trust_stay_with_their_server() {
        let config = PipConfig {
            listing: String::new(),
            trusted_hosts: vec!["A.example".to_owned(), "b.example:8443".to_owned()],
            indexes: vec![url("https://me:p%40ss@a.example/one/"), url("https://you:x@a.example/two/")],
            find_links: Vec::new(),
        };
        let sent = |text| config.authenticated(&url(text)).to_string();
        assert_eq!(sent("https://a.example/one/f"), "https://me:p%40ss@a.example/one/f");
        assert_eq!(sent("https://a.example/two/f"), "https://you:x@a.example/two/f");
        for other in ["https://b.example/one/f", "http://a.example/one/f", "https://a.example:8443/one/f"] {
            assert_eq!(sent(other), other);
        }
        let trusted = |text| config.is_trusted(&url(text));
        assert!(trusted("https://a.example:1/") && trusted("https://b.example:8443/"));
        assert!(!trusted("https://b.example/") && !trusted("https://c.example/"));
    }
}
