//! The errors that `scan` foresees in real packages, beside those of a build for LoongArch and of one for this machine.
//! Matching them up is left to the reader; docs/scan.md has the method and the result.

use std::{collections::BTreeSet, fs, path::Path};

use crate::{Result, scratch::Scratch};

/// A Debian source package on each line, with its file and that file's SHA-256.
const PACKAGES: &str = include_str!("packages.txt");
const REST: &str = r#"
[[step]]
driver = "script"
run = 'sh "$PORT_DIR/build.sh" cross loongarch64-linux-gnu'

[[step]]
driver = "script"
host = true
run = 'grep -qx "status 0" cross.log || timeout 40 sh "$PORT_DIR/build.sh" native || true'

[[output]]
path = "cross.log"
from = "cross.log"
kind = "data"
"#;
const TOOLS: &str = r#"["autoconf", "automake", "autopoint", "autotools-dev", "bison", "cmake", "flex", "gettext", "libtool",
    "meson", "zlib1g-dev", "zlib1g-dev:loong64", "libncurses-dev", "libncurses-dev:loong64"]"#;

pub fn run(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    for line in PACKAGES.lines() {
        let [name, file, sha256] = Vec::from_iter(line.split(' '))[..] else {
            return Err(format!("packages.txt has the line `{line}`").into());
        };
        let port = format!(
            "format = 1\nname = '{name}'\nversion = '1'\nlicence = 'LicenseRef-unknown'\npackages = {TOOLS}\n\
             [[source]]\ndebian = '{name}'\nfile = '{file}'\nsha256 = '{sha256}'\ninto = 'tree'\n{REST}"
        );
        fs::create_dir(scratch.dir().join(name))?;
        fs::write(scratch.dir().join(name).join("port.toml"), port)?;
        fs::write(scratch.dir().join(name).join("build.sh"), include_str!("build.sh"))?;
        scratch.loongsmith(&format!("build ./{name} --workspace work"))?;
        scratch.command(&format!("scan work/ports/{name}/source/tree --severity error")).status()?;
        for side in ["cross", "native"] {
            let Ok(log) = fs::read(scratch.dir().join(format!("work/ports/{name}/build/{side}.log"))) else {
                continue;
            };
            let log = String::from_utf8_lossy(&log);
            let errors: BTreeSet<_> =
                log.lines().filter(|line| line.to_lowercase().contains("error: ")).collect();
            let end = log.lines().rev().take(2).collect::<Vec<_>>();
            errors.iter().chain(end.iter().rev()).for_each(|line| println!("{side}: {line:.200}"));
        }
    }
    Ok(())
}
