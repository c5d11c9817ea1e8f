//! The disk that ten ports with different packages take, against one. It starts with an empty cache.

use std::{path::Path, process::Command};

use loongsmith_base::{files, process::capture};

use crate::{Result, scratch::Scratch};

/// As real ports have them: a build system, and some generators or libraries.
const PACKAGES: [&str; 10] = [
    "cmake ninja-build",
    "cmake ninja-build zlib1g-dev:loong64",
    "cmake ninja-build bison flex",
    "meson ninja-build",
    "meson ninja-build gettext libffi-dev:loong64",
    "autoconf automake libtool",
    "autoconf automake libtool bison libonig-dev:loong64",
    "autoconf automake libtool gettext texinfo",
    "tcl8.6 libreadline-dev:loong64",
    "perl libssl-dev:loong64 gperf",
];

pub fn run(binary: &Path) -> Result {
    let (scratch, mut sizes) = (Scratch::new(binary)?, Vec::new());
    for (at, packages) in PACKAGES.iter().enumerate() {
        let recipe = format!(
            "format = 1\nname = 'p{at}'\nversion = '1'\nlicence = 'MIT'\ndefault-system = 'debian'\npackages = {:?}\n\
             [[step]]\ndriver = 'script'\nrun = 'echo \"int main(){{}}\" | $CC -xc - -o \"$PREFIX/a\"'\n[[output]]\npath = 'a'",
            Vec::from_iter(packages.split(' '))
        );
        files::write(&scratch.dir().join(format!("p{at}/port.toml")), recipe)?;
        // Debian's QEMU spares the building of ours, which would add 5 MB to both figures.
        let qemu = loongsmith_testkit::Lab::new(&[]).root().join("usr/bin/qemu-loongarch64");
        scratch.run(
            scratch
                .command(&format!("build ./p{at}"))
                .env("LOONGSMITH_HOME", "cache")
                .env("LOONGSMITH_QEMU", qemu),
        )?;
        let listed =
            capture(Command::new("du").args(["-sm", "cache"]).current_dir(scratch.dir()), "du fails")?;
        sizes.push(listed.split_whitespace().next().unwrap_or_default().parse::<f64>()?);
    }
    let ratio = sizes[9] / sizes[0];
    println!("one port: {} MiB; ten: {} MiB; ratio {ratio:.2} (target: at most 1.5)", sizes[0], sizes[9]);
    if ratio <= 1.5 { Ok(()) } else { Err("the target is missed".into()) }
}
