//! A plain run against the same on Debian's QEMU, and a counting run against a plain one.
//!
//! The times are CPU times, and the kinds of run take turns, so that other load changes little.

use std::{path::Path, process::Command};

use loongsmith_testkit::Lab;

use crate::Result;

const ROUNDS: usize = 5;
const MAX_PLAIN_RATIO: f64 = 1.1;
const MAX_COUNTING_RATIO: f64 = 3.0;

/// Short functions and indirect calls are the worst case for counting.
const PROGRAM: &str = include_str!("emulator.c");

pub fn run(binary: &Path) -> Result {
    let lab = Lab::new(&[]);
    lab.write("a.c", PROGRAM);
    lab.sh("loongarch64-linux-gnu-gcc -O2 a.c");
    let command = |options: &[&str]| {
        let mut command = Command::new("bash");
        command.args(["-c", r#"TIMEFORMAT='%U %S'; time "$@""#, "bash"]).arg(binary).arg("run").args(options);
        command
            .args(["--", "./a.out"])
            .current_dir(lab.dir())
            .env_remove("LOONGSMITH_QEMU")
            .env("LC_ALL", "C");
        command
    };
    let mut commands = [command(&[]), command(&[]), command(&["--count", "counts.json"])];
    commands[0].env("LOONGSMITH_QEMU", lab.root().join("usr/bin/qemu-loongarch64"));

    let mut times = [const { Vec::new() }; 3];
    for _ in 0..=ROUNDS {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            times.push(cpu_seconds(command)?);
        }
    }
    let [debian, plain, counting] = times.map(|mut times| {
        // The first round may build the emulator.
        times.remove(0);
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    println!(
        "CPU seconds, medians of {ROUNDS}: Debian's QEMU {debian:.2}, plain {plain:.2}, counting {counting:.2}"
    );
    let (plain_ratio, counting_ratio) = (plain / debian, counting / plain);
    println!(
        "a plain run takes {plain_ratio:.2} times Debian's QEMU, and counting {counting_ratio:.2} times that"
    );
    if plain_ratio > MAX_PLAIN_RATIO || counting_ratio > MAX_COUNTING_RATIO {
        return Err(format!("the targets are {MAX_PLAIN_RATIO} and {MAX_COUNTING_RATIO} times").into());
    }
    Ok(())
}

fn cpu_seconds(command: &mut Command) -> Result<f64> {
    let output = command.output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    let times = stderr.lines().last().and_then(|line| line.split_once(' '));
    match times {
        Some((user, system)) if output.status.success() => Ok(user.parse::<f64>()? + system.parse::<f64>()?),
        _ => Err(format!("{command:?} failed:\n{stderr}").into()),
    }
}
