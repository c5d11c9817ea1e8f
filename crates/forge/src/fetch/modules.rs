//! The Go modules that a `go.sum` pins, fetched from the user's proxy and kept as one archive.

use std::{collections::BTreeMap, io::Read, path::Path};

use loongsmith_base::{Cache, Result, Sha256, files, process};
use loongsmith_report::Problem;
use loongsmith_toolchain::{Toolchain, View};

use super::{Download, curl, first_that_works};
use crate::tree::Tree;

pub const ARCHIVE: &str = "modules.tar";
/// Go's own limit on a module.
const SIZE_LIMIT: u64 = 500 << 20;

/// A proxy spells each capital as `!` and its small letter.
fn escape(text: &str) -> String {
    text.chars()
        .flat_map(|c| c.is_ascii_uppercase().then_some('!').into_iter().chain([c.to_ascii_lowercase()]))
        .collect()
}

/// The module and version that a path of the archive stands for, if it is that of a module's zip.
pub fn module_of(path: &str) -> Option<(String, String)> {
    let unescape = |text: &str| {
        let capital =
            |part: &str| part.get(..1).map(|first| first.to_uppercase() + &part[1..]).unwrap_or_default();
        text.split('!')
            .enumerate()
            .map(|(at, part)| if at == 0 { part.to_owned() } else { capital(part) })
            .collect()
    };
    path.strip_suffix(".zip")?.split_once("/@v/").map(|(name, version)| (unescape(name), unescape(version)))
}

/// The sum that Go calls `h1`: that of a sorted list of each file's sum and name, in base 64.
fn h1(file: &Path, is_zip: bool) -> std::io::Result<String> {
    const DIGITS: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let mut sums = BTreeMap::new();
    if is_zip {
        let (mut zip, mut room) = (zip::ZipArchive::new(fs_err::File::open(file)?)?, SIZE_LIMIT);
        for at in 0..zip.len() {
            let (mut member, mut bytes) = (zip.by_index(at)?, Vec::new());
            room -= member.by_ref().take(room).read_to_end(&mut bytes)? as u64;
            sums.insert(member.name().to_owned(), Sha256::of(bytes));
        }
    } else {
        sums.insert("go.mod".to_owned(), Sha256::of_file(file)?);
    }
    let sum = Sha256::of(sums.iter().map(|(name, sum)| format!("{sum}  {name}\n")).collect::<String>());
    // Three hexadecimal digits make two of base 64.
    let hex = format!("{sum}00");
    let twelves = (0..hex.len()).step_by(3).filter_map(|at| usize::from_str_radix(&hex[at..at + 3], 16).ok());
    let digits = twelves.flat_map(|bits| [bits >> 6, bits & 63]).take(43).map(|at| char::from(DIGITS[at]));
    Ok(format!("h1:{}=", digits.collect::<String>()))
}

/// `GOPROXY` as the user's own Go would see it, or else the toolchain's.
fn proxies(toolchain: &Toolchain) -> Result<Vec<String>> {
    let words = ["go", "env", "GOPROXY"];
    let own =
        || process::capture(std::process::Command::new(words[0]).args(&words[1..]).current_dir("/"), "").ok();
    let list = match std::env::var("GOPROXY").ok().filter(|list| !list.is_empty()).or_else(own) {
        Some(list) => list,
        None => process::capture(
            &mut toolchain.sandbox(View::Closed).command(words)?,
            "cannot read Go's settings",
        )?,
    };
    let urls = list.trim().split([',', '|']).filter(|entry| entry.contains("://"));
    Ok(urls.map(|url| url.trim_end_matches('/').to_owned()).collect())
}

/// `None` means that no module is needed, or that the source has them in `vendor`.
pub fn fetch(
    cache: &Cache,
    given: &[Download],
    toolchain: &Toolchain,
    tree: &Path,
    package: &Path,
) -> Result<Option<Download>> {
    let module =
        package.ancestors().take_while(|dir| dir.starts_with(tree)).find(|dir| dir.join("go.mod").is_file());
    let Some(module) =
        module.filter(|dir| dir.join("go.sum").is_file() && !dir.join("vendor/modules.txt").exists())
    else {
        return Ok(None);
    };
    let pins = files::read_text(&module.join("go.sum"), 64 << 20)?;
    if pins.trim().is_empty() {
        return Ok(None);
    }
    let made = Download::made(cache, given, ARCHIVE, &format!("go.sum {}", Sha256::of(&pins)), |file| {
        cache.go_online("the modules of go.sum")?;
        let (step, scratch, proxies) =
            (cache.step("fetch the modules of go.sum"), cache.scratch()?, proxies(toolchain)?);
        for (at, line) in pins.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            let is_plain = |text: &str| {
                text.split('/').all(|part| !part.is_empty() && !part.starts_with('.'))
                    && text.chars().all(|c| c.is_ascii_alphanumeric() || "/-._~+".contains(c))
            };
            let (name, version, sum) = match line.split_whitespace().collect::<Vec<_>>()[..] {
                [name, version, sum] if is_plain(name) && is_plain(version) => (name, version, sum),
                _ => {
                    return Err(Problem::failed(format!(
                        "line {} of go.sum is not a module, a version and a sum",
                        at + 1
                    ))
                    .help("make the file again with `go mod tidy`"));
                }
            };
            let ending = version
                .strip_suffix("/go.mod")
                .map_or(format!("{version}.zip"), |version| format!("{version}.mod"));
            let path = escape(&format!("{name}/@v/{ending}"));
            let saved = scratch.path().join(&path);
            fs_err::create_dir_all(saved.parent().unwrap_or(scratch.path()))?;
            first_that_works(cache, &proxies, |proxy| {
                curl(cache, &format!("{proxy}/{path}"), &[], &saved)?;
                match h1(&saved, ending.ends_with(".zip")).unwrap_or_else(|error| error.to_string()) {
                    actual if actual == sum => Ok(()),
                    actual => Err(Problem::failed(format!("wrong checksum for the module {name} {version}"))
                        .note(format!("expected {sum}\nactual   {actual}"))),
                }
            })
            .map_err(|problem| problem.help("check `GOPROXY`, or run `go mod vendor` in the source"))?;
        }
        Tree::read(scratch.path(), |_| false)?.pack(file)?;
        step.finish();
        Ok(())
    });
    made.map(Some)
}
