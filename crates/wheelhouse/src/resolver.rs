//! Resolving with uv, for the target's markers.
//!
//! uv runs the `setup.py` of a project that publishes no metadata. So it is in a sandbox, which has the network and the
//! indexes' passwords, and none of the user's other files.

use std::path::{Path, PathBuf};

use loongsmith_archive::unpack_some;
use loongsmith_base::{Cache, Result, files, process, redact};
use loongsmith_build::{Context, python::interpreter, source::pinned};
use loongsmith_recipe::{Location, Pinned};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Mount, Sandbox, View, host};
use loongsmith_wheel::{PackageName, Version, parse_requirement};
use url::Url;

use crate::{index::Index, lock::Pin};

pub const AREA: &str = "wheelhouses";
/// For each kind of build machine, uv's own wheel and its checksum.
const UV: [(&str, &str, &str); 2] = [
    (
        "x86_64",
        "uv-0.14.0-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl",
        "db600d1278ae358b79cad74f956e1e147a9d234303dbf67c2749bb9f0446bb66",
    ),
    (
        "aarch64",
        "uv-0.14.0-py3-none-manylinux2014_aarch64.manylinux_2_17_aarch64.musllinux_1_1_aarch64.whl",
        "8e0f49f43a6b8dffa1101e53543e751f8ef2b89e2554b820dfd556bc4a4ae3c3",
    ),
];
const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"];
const TARGET: &str = "sys_platform == 'linux' and platform_machine == 'loongarch64'";
const CPYTHON: &str =
    "os_name == 'posix' and implementation_name == 'cpython' and platform_python_implementation == 'CPython'";

#[derive(Default)]
pub struct Question<'a> {
    pub requirements: Vec<String>,
    pub constraints: Vec<String>,
    /// Versions to keep where the requirements allow.
    pub preferences: &'a [Pin],
    /// Wheels and source distributions that no index has.
    pub archives: Vec<(String, PathBuf)>,
    pub pre_releases: bool,
}

fn uv(cache: &Cache) -> Result<PathBuf> {
    let Some((_, file, sha256)) = UV.iter().find(|(cpu, ..)| *cpu == std::env::consts::ARCH) else {
        return host::find("uv").ok_or_else(|| {
            Problem::new("this machine lacks uv").help("install it, as with `cargo install uv`")
        });
    };
    let dir = cache.make_once("unpacked", &sha256[..20], |dir| {
        let locations = Vec::from_iter("uv".to_owned().try_into().map(Location::Pypi));
        let wheel =
            Pinned { file: (*file).to_owned(), sha256: sha256.parse().map_err(Problem::new)?, locations };
        unpack_some(&pinned::fetch(cache, &wheel)?.path(cache)?, file, dir, 2, &|path| {
            path == Path::new("uv")
        })
    })?;
    Ok(dir.join("uv"))
}

/// The entries of the user's `.netrc` that are for these servers.
fn netrc_for(servers: &[&str]) -> String {
    let file =
        std::env::var_os("NETRC").map(PathBuf::from).or(std::env::home_dir().map(|home| home.join(".netrc")));
    let text = file.and_then(|file| files::read_lossy(&file, 1 << 20).ok()).unwrap_or_default();
    let words = Vec::from_iter(text.split_whitespace());
    let entries = words.chunk_by(|_, next| !["machine", "default"].contains(next));
    let wanted = entries.filter(|entry| matches!(entry, ["machine", name, ..] if servers.contains(name)));
    wanted.map(|entry| entry.join(" ") + "\n").collect()
}

/// Gives the sandbox the user's ways to the indexes, and returns them as uv's settings.
fn reach_indexes(index: &Index, sandbox: &mut Sandbox, scratch: &Path) -> Result<toml::Table> {
    let config = index.config()?;
    sandbox.network = true;
    sandbox.trust_host_certificates(config.authorities().map(PathBuf::from));
    for name in PROXY_VARIABLES.iter().flat_map(|name| [name.to_string(), name.to_uppercase()]) {
        let chosen = config.setting("proxy").filter(|_| !name.eq_ignore_ascii_case("no_proxy"));
        sandbox.env.extend(chosen.map(Into::into).or(std::env::var_os(&name)).map(|value| (name, value)));
    }
    if let Some(certificate) = config.setting("client-cert") {
        sandbox.mounts.push(Mount::read_only(certificate, "/tmp/client.pem"));
        sandbox.set("SSL_CLIENT_CERT", "/tmp/client.pem");
    }
    let servers = Vec::from_iter(config.indexes.iter().chain(&config.find_links).filter_map(Url::host_str));
    files::write(&scratch.join(".netrc"), netrc_for(&servers))?;
    let mut visible = |url: &Url| match url.to_file_path().ok().filter(|_| url.scheme() == "file") {
        Some(path) if !path.exists() => None,
        Some(path) => {
            let inside = format!(
                "/tmp/local/{}/{}",
                sandbox.mounts.len(),
                path.file_name().unwrap_or_default().display()
            );
            sandbox.mounts.push(Mount::read_only(path, &inside));
            Some(inside)
        }
        None => Some(url.to_string()),
    };
    let indexes = Vec::from_iter(config.indexes.iter().filter_map(&mut visible));
    let links =
        Vec::from_iter(config.find_links.iter().filter_map(visible).chain(["/tmp/archives".to_owned()]));
    let mut settings = toml::Table::new();
    match indexes.split_first() {
        Some((first, rest)) => settings.extend([
            ("index-url".into(), first.clone().into()),
            ("extra-index-url".into(), rest.to_vec().into()),
        ]),
        None => settings.extend([("no-index".into(), true.into())]),
    }
    settings.insert("find-links".into(), links.into());
    settings.insert("allow-insecure-host".into(), config.trusted_hosts.clone().into());
    // pip takes the best version of all indexes.
    settings.insert("index-strategy".into(), "unsafe-best-match".into());
    Ok(settings)
}

/// The version of each project that the requirements need. If there is none, the problem is a failure, not an error.
pub fn resolve(context: &Context, index: &Index, question: &Question) -> Result<Vec<(PackageName, Version)>> {
    let (cache, python) = (context.cache(), index.python);
    cache.go_online("the answer to these requirements")?;
    let toolchain = context.compilers(std::slice::from_ref(&interpreter::DEFAULT.host_package))?;
    let (mut sandbox, scratch) = (toolchain.sandbox(View::Closed), cache.scratch()?);
    let write = |name: &str, text: String| files::write(&scratch.path().join(name), text);
    sandbox.mounts.insert(0, Mount::writable(scratch.path(), "/tmp"));
    sandbox.mounts.push(Mount::read_only(uv(cache)?, "/tmp/uv"));
    sandbox.mounts.push(Mount::writable(cache.area(&format!("{AREA}/uv"))?, "/tmp/cache"));
    sandbox.dir = Some("/tmp".into());
    fs_err::create_dir(scratch.path().join("archives"))?;
    for (name, file) in &question.archives {
        fs_err::copy(file, scratch.path().join("archives").join(name))?;
    }
    let mut settings = reach_indexes(index, &mut sandbox, scratch.path())?;
    settings.insert(
        "environments".into(),
        vec![format!("{TARGET} and {CPYTHON} and python_version == '{python}'")].into(),
    );
    settings.insert("required-environments".into(), vec![TARGET].into());
    write("pyproject.toml", format!("[tool.uv]\n{settings}"))?;
    write("requirements.in", question.requirements.join("\n"))?;
    write("constraints.in", question.constraints.join("\n"))?;
    write("pins.txt", question.preferences.iter().map(|pin| format!("{pin}\n")).collect())?;

    let mut command = sandbox.command([
        "/tmp/uv",
        "pip",
        "compile",
        "requirements.in",
        "-c",
        "constraints.in",
        "-o",
        "pins.txt",
    ])?;
    command.args([
        "--universal",
        "--quiet",
        "--no-header",
        "--no-annotate",
        "--color=never",
        "--no-python-downloads",
    ]);
    command.args(["--cache-dir=/tmp/cache", &format!("--python-version={python}")]);
    let output = process::output(command.args(question.pre_releases.then_some("--prerelease=allow")))?;
    if !output.status.success() {
        return Err(refusal(&String::from_utf8_lossy(&output.stderr)));
    }
    let mut versions = Vec::new();
    for line in files::read_lossy(&scratch.path().join("pins.txt"), 16 << 20)?.lines() {
        let pinned = line.split(';').next().and_then(|pin| pin.split_once("==")?.1.trim().parse().ok());
        let (Ok(requirement), Some(version)) = (parse_requirement(line), pinned) else {
            return Err(Problem::failed(format!(
                "a project needs `{}`, which is on no index",
                redact::text(line)
            ))
            .help(crate::requirements::NEEDS_A_PORT));
        };
        if python.applies(&requirement, &[]) {
            versions.push((requirement.name, version));
        }
    }
    Ok(versions)
}

/// uv's reasons, without the target's long marker, and without its hints about its own options.
fn refusal(messages: &str) -> Problem {
    let text = redact::text(messages.split("\nhint:").next().unwrap_or_default());
    let marker = regex::Regex::new(r"`[^`]*loongarch64[^`]*`-compatible wheels").expect("it is valid");
    match text.split_once("cause:").filter(|(first, _)| first.contains("No solution found")) {
        Some((_, cause)) => {
            let lines = Vec::from_iter(cause.lines().map(str::trim));
            Problem::failed("the requirements cannot all be met")
                .note(marker.replace_all(&lines.join("\n"), "source distribution and no pure wheel"))
        }
        None => Problem::new("uv cannot resolve the requirements")
            .note(process::last_lines(&text, 20))
            .help("check the network and pip's settings; a project whose `setup.py` fails on this machine needs `--port`"),
    }
}
