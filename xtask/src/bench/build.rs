//! What loongsmith adds to MicroPython's build.

use std::{
    path::Path,
    process::Command,
    time::{Duration, Instant},
};

use loongsmith_base::process::capture;
use loongsmith_testkit::Lab;

use crate::{Result, repository, scratch::Scratch};

const ROUNDS: usize = 2;

/// The port's two steps, with the bare compilers and the flags that the wrappers would add.
const BY_HAND: &str = r#"cd tree; export MICROPY_GIT_TAG=v1.26.1 SOURCE_DATE_EPOCH=1735689600
make -j"$(nproc)" -C mpy-cross
PKG_CONFIG_LIBDIR=/usr/lib/loongarch64-linux-gnu/pkgconfig make -j"$(nproc)" -C ports/unix -f "$PWD/../unix.mk" \
    CROSS_COMPILE=loongarch64-linux-gnu- \
    CC='loongarch64-linux-gnu-gcc -O2 -g0 -fPIC -mcmodel=medium -march=la464 -mtune=la464 -mlsx -mno-lasx'"#;

pub fn time(command: &mut Command) -> Result<Duration> {
    let began = Instant::now();
    capture(command, "a timed command failed")?;
    Ok(began.elapsed())
}

pub fn run(binary: &Path) -> Result {
    let (scratch, lab) =
        (Scratch::new(binary)?, Lab::new(&["libffi-dev:loong64", "libmbedtls-dev:loong64", "patch"]));
    time(&mut scratch.command("prepare micropython --workspace sources"))?;
    lab.write("unix.mk", std::fs::read(repository::root().join("ports/micropython/unix.mk"))?);
    let (mut ours, mut theirs) = (Duration::MAX, Duration::MAX);
    for _ in 0..ROUNDS {
        lab.sh("rm -rf tree");
        time(
            Command::new("cp")
                .arg("-a")
                .arg(scratch.dir().join("sources/ports/micropython/source"))
                .arg(lab.path("tree")),
        )?;
        theirs = theirs.min(time(&mut lab.command(BY_HAND))?);
        time(&mut scratch.command("clean --workspace work"))?;
        ours = ours.min(time(&mut scratch.command("build micropython --workspace work"))?);
    }
    let built = [
        lab.path("tree/ports/unix/build-standard/micropython"),
        scratch.dir().join("work/ports/micropython/prefix/bin/micropython"),
    ];
    capture(Command::new("cmp").args(built), "the two builds differ, so their times cannot be compared")?;
    let ratio = ours.as_secs_f64() / theirs.as_secs_f64();
    println!(
        "clean build, with unpacking, patching and the audit: {ours:.1?}; make by hand: {theirs:.1?}; ratio {ratio:.3} (target: at most 1.1)"
    );

    let mut idle = (0..21)
        .map(|_| time(&mut scratch.command("build micropython --workspace work")))
        .collect::<Result<Vec<_>>>()?;
    idle.sort();
    let by_hand = time(&mut lab.command(BY_HAND))?;
    let ratio = idle[10].as_secs_f64() / by_hand.as_secs_f64();
    println!(
        "nothing to do: {:.1?} (median of 21; target: under 200 ms); make by hand: {by_hand:.1?}; ratio {ratio:.3}",
        idle[10]
    );
    Ok(())
}
