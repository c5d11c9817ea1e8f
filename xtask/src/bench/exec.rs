//! What `exec` adds to a command, and to a build of Lua.

use std::{path::Path, time::Duration};

use loongsmith_testkit::Lab;

use crate::{Result, bench::build::time, checkouts, scratch::Scratch};

const ROUNDS: usize = 5;
const PLAIN: &str = "cd lua; make -s clean; make -s -j\"$(nproc)\" linux AR='loongarch64-linux-gnu-ar rc' RANLIB=loongarch64-linux-gnu-ranlib \
                     CC='loongarch64-linux-gnu-gcc -std=gnu99 -g0 -fPIC -mcmodel=medium -march=la464 -mtune=la464 -mlsx -mno-lasx'";

pub fn run(binary: &Path) -> Result {
    let (scratch, lab) = (Scratch::new(binary)?, Lab::new(&[]));
    let dir = checkouts::fetch(&scratch, "debian:lua5.4", "lua")?;
    loongsmith_base::tree::copy(&dir, &lab.path("lua"))?;
    let mut idle = (0..21)
        .map(|_| time(scratch.command("exec -- true").current_dir(&dir)))
        .collect::<Result<Vec<_>>>()?;
    idle.sort();
    println!("exec -- true: {:.0?} (target: under 200 ms)", idle[10]);

    let (mut ours, mut theirs) = (Duration::MAX, Duration::MAX);
    for _ in 0..ROUNDS {
        theirs = theirs.min(time(&mut lab.command(PLAIN))?);
        let script = "make -s clean; make -s -j\"$(nproc)\" linux";
        ours = ours.min(time(scratch.command("exec -- sh -ec").arg(script).current_dir(&dir))?);
    }
    let ratio = ours.as_secs_f64() / theirs.as_secs_f64();
    println!(
        "Lua through exec: {ours:.2?}; with the plain cross compiler: {theirs:.2?}; ratio {ratio:.3} (target: at most 1.05)"
    );
    if idle[10] < Duration::from_millis(200) && ratio <= 1.05 {
        Ok(())
    } else {
        Err("a target is missed".into())
    }
}
