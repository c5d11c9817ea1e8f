//! Downloading with curl.

use std::{path::Path, process::Command};

use loongsmith_base::{Cache, Result, Sha256, files, process, redact};
use loongsmith_report::Problem;
use loongsmith_toolchain::host;

/// How often a transfer may break off without getting further than it had been.
const MAX_STALLS: u32 = 3;
const MAX_ATTEMPTS: u32 = 50;

const OPTIONS: &str = "fail\nsilent\nshow-error\nlocation\ngloboff\nnetrc-optional\nretry 2\ncontinue-at -\n\
                       connect-timeout 30\nspeed-time 120\nspeed-limit 1\nmax-filesize 64G\n";

/// One download, as a configuration file for curl: other users could read a password on its command line.
pub struct Request {
    shown: String,
    config: String,
}

pub enum Response {
    /// With the URL that redirections ended at.
    Saved(String),
    NotFound(Problem),
}

impl Request {
    pub fn new(url: &str) -> Self {
        Self { shown: redact::text(url), config: OPTIONS.to_owned() }.option("url", &url.replace(' ', "%20"))
    }

    pub fn flag(mut self, name: &str) -> Self {
        self.config += &format!("{name}\n");
        self
    }

    pub fn option(self, name: &str, value: &str) -> Self {
        let value = value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
        self.flag(&format!("{name} \"{value}\""))
    }

    /// Downloads to `file`. A transfer that is cut goes on from where it was.
    pub fn send(&self, cache: &Cache, file: &Path) -> Result<Response> {
        host::need(cache, &[host::CURL])?;
        let config = tempfile::NamedTempFile::new_in(cache.area("scratch")?)?;
        fs_err::write(config.path(), &self.config)?;
        files::remove(file)?;
        let mut command = Command::new("curl");
        command.arg("--config").arg(config.path()).arg("--output").arg(file);
        command.args(["--write-out", "%{response_code} %{url_effective}"]);

        let (mut attempts, mut stalls, mut furthest) = (0, 0, 0);
        loop {
            let output = process::output(&mut command)?;
            let written = String::from_utf8_lossy(&output.stdout);
            let (status, reached) = written.split_once(' ').unwrap_or_default();
            let messages = String::from_utf8_lossy(&output.stderr);
            let cause = messages.lines().rfind(|line| line.starts_with("curl: (")).unwrap_or(&messages);
            let problem = Problem::new(format!("cannot download {}", self.shown)).note(redact::text(cause));
            // See EXIT CODES in curl(1).
            match (output.status.code(), status) {
                (Some(0), _) => return Ok(Response::Saved(reached.to_owned())),
                (Some(22), "404" | "410") | (Some(37 | 78), _) => return Ok(Response::NotFound(problem)),
                // The server cannot resume.
                (Some(33 | 36), _) => files::remove(file)?,
                // The connection broke.
                (Some(16 | 18 | 52 | 55 | 56 | 92), _) => {
                    let size = file.metadata().map_or(0, |metadata| metadata.len());
                    stalls = if size > furthest { 0 } else { stalls + 1 };
                    furthest = furthest.max(size);
                }
                _ => return Err(problem),
            }
            attempts += 1;
            if stalls == MAX_STALLS || attempts == MAX_ATTEMPTS {
                return Err(problem);
            }
        }
    }

    pub fn save(&self, cache: &Cache, file: &Path) -> Result<()> {
        match self.send(cache, file)? {
            Response::Saved(_) => Ok(()),
            Response::NotFound(problem) => Err(problem),
        }
    }

    /// Downloads into the store.
    pub fn store(&self, cache: &Cache, sha256: &Sha256) -> Result<()> {
        let scratch = cache.scratch()?;
        let file = scratch.path().join("download");
        self.save(cache, &file)?;
        cache.store().admit(&file, sha256, &self.shown).map(drop)
    }
}
