//! Precision and recall of the errors that `scan` foresees in real packages, against their builds for LoongArch and for
//! this machine. docs/measurements.md has the method and the result.

mod score;

use std::{collections::BTreeSet, fs, os::unix::fs::PermissionsExt, path::Path, process::Command};

use serde_json::Value;

use self::score::{Label, Score};
use crate::{
    Result,
    repository::{fetch_crate, run as run_command, target},
};

/// A Debian source package or a crate on each line, with its file, that file's SHA-256, and the packages that it needs.
/// A library that cannot be installed for both CPUs at once has `:loong64`.
/// The packages of one paragraph share a toolchain, so a new paragraph does not build the others again.
const PACKAGES: &str = include_str!("packages.txt");
const LABELS: &str = include_str!("labels.txt");
const SCRIPTS: [(&str, &str); 4] = [
    ("build.sh", include_str!("build.sh")),
    ("compiler.sh", include_str!("compiler.sh")),
    ("extensions.py", include_str!("extensions.py")),
    ("cargo", include_str!("cargo.sh")),
];
const STEPS: &str = r#"
[[step]]
driver = "script"
run = 'sh "$PORT_DIR/build.sh" cross loongarch64-linux-gnu'

[[step]]
driver = "script"
host = true
run = 'grep -qx "status 0" cross.log || sh "$PORT_DIR/build.sh" native'
"#;
const CRATE_STEPS: &str = r#"
[[step]]
driver = "cargo"
dir = "tree"
env = { PATH = "${PORT_DIR}:${PATH}" }

[[step]]
driver = "cargo"
dir = "tree"
host = true
env = { PATH = "${PORT_DIR}:${PATH}" }
"#;
const OUTPUT: &str = r#"
[[output]]
path = "cross.log"
from = "cross.log"
kind = "data"
"#;
const TOOLS: &str = "autoconf automake autopoint autotools-dev bison cmake flex gettext libsimde-dev libtool meson nasm \
    pkgconf zlib1g-dev libncurses-dev";
const FOR_ANY_CPU: [&str; 3] = ["autotools-dev", "libeigen3-dev", "libsimde-dev"];

struct Package<'a> {
    name: &'a str,
    file: &'a str,
    sha256: &'a str,
    libraries: Vec<&'a str>,
}

pub fn run(binary: &Path) -> Result {
    // The builds are kept, since they take minutes and the labels are written from their logs.
    let dir = target().join("scan-accuracy");
    let groups = PACKAGES.split("\n\n").map(packages).collect::<Result<Vec<_>>>()?;
    let labels = Label::all(LABELS)?;
    let loongsmith = |words: &[&str]| {
        let mut command = Command::new(binary);
        command.args(words).current_dir(&dir);
        command
    };
    let own = |name: &str| Vec::from_iter(labels.iter().filter(|label| label.package == name));

    let mut wrong = Vec::new();
    for (package, group) in groups.iter().flat_map(|group| group.iter().map(move |package| (package, group)))
    {
        let name = package.name;
        write_port(&dir.join(name), package, group)?;
        run_command(&mut loongsmith(&["build", &format!("./{name}"), "--workspace", "work"]))?;
        let log = |side| fs::read(dir.join(format!("work/ports/{name}/build/{side}.log")));
        let [cross, native] = [log("cross")?, log("native").unwrap_or_default()];
        let checked =
            score::check(&own(name), &String::from_utf8_lossy(&cross), &String::from_utf8_lossy(&native));
        wrong.extend(checked.err().map(|why| format!("{name}: {why}")));
    }
    if !wrong.is_empty() {
        let logs = dir.join("work/ports/*/build/*.log");
        return Err(format!("labels.txt does not fit {}:\n{}", logs.display(), wrong.join("\n")).into());
    }

    let mut score = Score::default();
    for Package { name, .. } in groups.iter().flatten() {
        let tree = format!("work/ports/{name}/source/tree/");
        let output = loongsmith(&["scan", &tree, "--severity", "error", "--format", "json"]).output()?;
        let report: Value = serde_json::from_slice(&output.stdout)
            .map_err(|_| format!("cannot scan {name}: {}", String::from_utf8_lossy(&output.stderr)))?;
        let findings = report["findings"].as_array().ok_or_else(|| format!("{name}: {report}"))?;
        let paths = findings.iter().filter_map(|finding| finding["path"].as_str());
        score.add(name, &own(name), &paths.map(|path| path.trim_start_matches(&tree)).collect());
    }
    print!("{score}");
    Ok(())
}

fn packages(text: &'static str) -> Result<Vec<Package<'static>>> {
    let package = |line: &'static str| match Vec::from_iter(line.split(' '))[..] {
        [name, file, sha256, ref libraries @ ..] => {
            Ok(Package { name, file, sha256, libraries: libraries.to_vec() })
        }
        _ => Err(format!("packages.txt has the line `{line}`").into()),
    };
    text.lines().map(package).collect()
}

fn write_port(dir: &Path, Package { name, file, sha256, .. }: &Package, all: &[Package]) -> Result {
    let (origin, steps, tools) = match file.strip_suffix(".crate") {
        Some(release) => {
            let path = fetch_crate(name, &release[name.len() + 1..])?;
            (format!("url = 'file://{}'", path.display()), CRATE_STEPS, "pkgconf")
        }
        None => (format!("debian = '{name}'"), STEPS, TOOLS),
    };
    let mut wanted = BTreeSet::new();
    for needed in
        all.iter().flat_map(|package| package.libraries.iter().copied()).chain(tools.split_whitespace())
    {
        wanted.insert(needed.to_owned());
        if needed.ends_with("-dev") && !FOR_ANY_CPU.contains(&needed) {
            wanted.insert(format!("{needed}:loong64"));
        }
    }
    let port = format!(
        "format = 1\nname = '{name}'\nversion = '1'\nlicence = 'LicenseRef-unknown'\npackages = {:?}\n\
         [[source]]\n{origin}\nfile = '{file}'\nsha256 = '{sha256}'\ninto = 'tree'\n{steps}{OUTPUT}",
        Vec::from_iter(wanted)
    );
    fs::create_dir_all(dir)?;
    for (name, text) in SCRIPTS.into_iter().chain([("port.toml", &*port)]) {
        fs::write(dir.join(name), text)?;
    }
    Ok(fs::set_permissions(dir.join("cargo"), fs::Permissions::from_mode(0o755))?)
}
