//! `scan` on TensorFlow's source against ripgrep, how its time grows, and the memory of `explain` on a log of 1 GB.

use std::path::Path;

use loongsmith_testkit::{Lab, cache, debian_package};
use loongsmith_toolchain::fetch_debian_source;

use super::audit::{MEASURE, measure};
use crate::Result;

const SOURCE: &str = "tensorflow_2.14.1+dfsg.orig.tar.xz";
const SHA256: &str = "9dfff0627def4e999f66a80d0fb57fd0651d12d525dcd67d6c24f1e9bca72b93";
const MAX_RATIO: f64 = 3.0;
const MAX_GROWTH: f64 = 15.0;

/// Coloured warnings, and errors that each name another file.
const LOG: &str = r"
import sys
noise = ('g++ -O2 -Wall -Werror -Iinclude -c src/file.cc -o file.o\n' * 20
         + '\x1b[01mfile.cc:1:2: \x1b[35mwarning: \x1b[munused variable ‘x’\n') * 100
written = 0
while written < int(sys.argv[1]):
    written += sys.stdout.write(f'{noise}f{written}.c:1:1: error: ‘_mm_pause’ was not declared\n')
";

fn lab(binary: &Path) -> Result<Lab> {
    let lab = Lab::new(&[]);
    lab.write("measure.py", MEASURE);
    std::fs::copy(binary, lab.path("loongsmith"))?;
    Ok(lab)
}

pub fn tree(binary: &Path) -> Result {
    let (lab, sha256) = (lab(binary)?, SHA256.parse()?);
    let archive = match cache().store().get(&sha256)? {
        Some(archive) => archive,
        None => fetch_debian_source(cache(), "tensorflow", SOURCE, &sha256)?,
    };
    std::fs::copy(debian_package("ripgrep").join("usr/bin/rg"), lab.path("rg"))?;
    lab.sh(&format!("mkdir tree; python3 -m tarfile --filter tar -e '{}' tree", archive.display()));
    // Otherwise the kernel writes the tree out during the runs, on one of their cores.
    lab.sh("sync --file-system tree");
    // They take turns, so that a change in the machine's load meets both.
    let (mut scan, mut peer) = (f64::MAX, f64::MAX);
    for _ in 0..7 {
        peer = peer.min(measure(&lab, 1, "./rg x86_64 tree")?.0);
        scan = scan.min(measure(&lab, 1, "sh -c './loongsmith scan tree; test $? = 1'")?.0);
    }
    println!("scan {scan:.2} s, ripgrep {peer:.2} s: {:.1} times as long", scan / peer);
    if scan / peer > MAX_RATIO {
        Err(format!("target missed: at most {MAX_RATIO} times").into())
    } else {
        Ok(())
    }
}

/// Each shape of tree at two sizes.
pub fn growth(binary: &Path) -> Result {
    let (lab, mut missed) = (lab(binary)?, Vec::new());
    lab.write("trees.py", include_str!("trees.py"));
    for shape in lab.sh("python3 trees.py").lines() {
        let time = |scale| {
            lab.sh(&format!("rm -rf tree; python3 trees.py {shape} {scale}; sync --file-system tree"));
            measure(&lab, 5, "sh -c './loongsmith scan tree; test $? = 1'").map(|(time, _)| time)
        };
        let (small, large) = (time(1)?, time(10)?);
        println!(
            "{shape}: {:.0} ms, and {:.0} ms for ten times the input: {:.1} times",
            small * 1e3,
            large * 1e3,
            large / small
        );
        missed.extend((large / small > MAX_GROWTH).then(|| shape.to_owned()));
    }
    if missed.is_empty() {
        Ok(())
    } else {
        Err(format!("target missed: at most {MAX_GROWTH} times, by {}", missed.join(", ")).into())
    }
}

pub fn log(binary: &Path) -> Result {
    let lab = lab(binary)?;
    lab.write("log.py", LOG);
    let mut peaks = Vec::new();
    for megabytes in [10, 1000] {
        lab.sh(&format!("python3 log.py {megabytes}000000 >log"));
        let (time, memory) = measure(&lab, 1, "./loongsmith explain log")?;
        println!("{megabytes} MB: {time:.2} s, peak memory {:.1} MB", memory / 1e6);
        peaks.push(memory);
    }
    if peaks[1] > peaks[0] * 1.1 {
        Err("target missed: the memory grows with the log".into())
    } else {
        Ok(())
    }
}
