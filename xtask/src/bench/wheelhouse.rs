//! `wheels` against `pip wheel` in a loong64 Debian, where the compiler is emulated too.

use std::{path::Path, process::Command, time::Duration};

use loongsmith_testkit::{emulated, target_root};
use loongsmith_toolchain::Mount;

use crate::{Result, bench::build::time, scratch::Scratch};

const PROJECTS: &str = "bitarray msgpack ujson";
/// Its packages are only unpacked, so there is no bytecode yet, and no bundle of certificates for pip to load.
const PEER: &str = "export PIP_USE_DEPRECATED=legacy-certs PYTHONPYCACHEPREFIX=/work/bytecode CC=gcc CXX=g++; python3 -m pip wheel --quiet --no-index --find-links /work/links";

pub fn run(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    let download = |words: &str| {
        scratch.run(
            Command::new("pip3")
                .args(format!("download --quiet --dest links {words}").split(' '))
                .current_dir(scratch.dir()),
        )
    };
    download(&format!("--no-deps --no-binary={} {PROJECTS}", PROJECTS.replace(' ', ",")))?;
    download("--only-binary=:all: --python-version=3.13 --platform=any setuptools setuptools-scm cython")?;
    let mut peer = emulated(&target_root(&["g++", "python3-dev", "python3-pip"]));
    peer.mounts.push(Mount::writable(scratch.dir(), "/loongsmith/work"));
    let pip = |words: &str| {
        peer.command(["sh", "-ec", &format!("{PEER} {words}").replace("/work", "/loongsmith/work")])
    };

    // Both sides have their Python, their tools and the downloads before the clock starts.
    let ours =
        |words: &str| time(&mut scratch.command(&format!("wheels --system debian --workspace work {words}")));
    ours("markupsafe --out first")?;
    time(&mut pip("--wheel-dir /work/theirs setuptools")?)?;
    let built = ours(&format!("{PROJECTS} --out out"))?;
    let again = ours(&format!("{PROJECTS} --out out"))?;
    let theirs = time(&mut pip(&format!("--wheel-dir /work/theirs {PROJECTS}"))?)?;
    let ratio = theirs.as_secs_f64() / built.as_secs_f64();
    println!(
        "wheels, with its audits, checks and release: {built:.1?}; pip wheel: {theirs:.1?}; {ratio:.1} times as fast (target: at least 5)"
    );
    println!("a second run: {again:.2?} (target: under 2 s)");
    if ratio >= 5.0 && again < Duration::from_secs(2) { Ok(()) } else { Err("a target is missed".into()) }
}
