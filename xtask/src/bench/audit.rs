//! The audit of Debian's files against `objdump -d | grep`, and how it grows with a file that needs the proof.

use std::{fmt::Write, path::Path};

use loongsmith_testkit::{Lab, debian_package};

use crate::Result;

const LIBRARIES: &str = "usr/lib/loongarch64-linux-gnu";
/// Package, file, and how many times as fast as the peer the audit must be.
const FILES: [(&str, &str, f64); 3] = [
    ("libllvm22", "libLLVM.so.22.1", 600.0),
    ("libssl3t64", "libcrypto.so.3", 14.0),
    ("libc6", "libc.so.6", 14.0),
];

/// Prints the least time of several runs of a command that must succeed, and its peak memory.
pub const MEASURE: &str = r"
import os, subprocess, sys, time
runs = []
for _ in range(int(sys.argv[1])):
    start = time.monotonic()
    child = subprocess.Popen(sys.argv[2:], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, sys.argv
    runs.append((time.monotonic() - start, usage.ru_maxrss * 1024))
print(*min(runs))
";

/// A check of its own, a kernel behind it, and ordinary code.
const UNIT: &str = r"
    .macro unit
    .globl api\@
    .type api\@, @function
api\@:
    addi.d $sp, $sp, -16
    st.d $ra, $sp, 8
    .rept 100
    addi.d $a1, $a1, 1
    st.d $a1, $a2, 0
    .endr
    li.w $t0, 2
    cpucfg $t0, $t0
    andi $t0, $t0, 0x80
    beqz $t0, 1f
    bl kernel\@
1:  ld.d $ra, $sp, 8
    addi.d $sp, $sp, 16
    ret
    .size api\@, . - api\@
    .type kernel\@, @function
kernel\@:
    xvadd.w $xr0, $xr0, $xr1
    ret
    .size kernel\@, . - kernel\@
    .endm
";

pub fn run(binary: &Path) -> Result {
    let lab = Lab::new(&[]);
    lab.write("measure.py", MEASURE);
    std::fs::copy(binary, lab.path("loongsmith"))?;
    let mut missed = String::new();
    for (package, name, target) in FILES {
        std::fs::copy(
            debian_package(&format!("{package}:loong64")).join(LIBRARIES).join(name),
            lab.path(name),
        )?;
        let (audit, _) = measure(&lab, 9, &format!("./loongsmith audit {name}"))?;
        let peer = format!("sh -c 'loongarch64-linux-gnu-objdump -d {name} | grep -c xv || true'");
        let (peer, _) = measure(&lab, 1, &peer)?;
        println!(
            "{name}: audit {:.0} ms, objdump and grep {peer:.2} s: {:.0} times as fast",
            audit * 1e3,
            peer / audit
        );
        if peer / audit < target {
            write!(missed, " {name} {target} times as fast;")?;
        }
    }

    let mut sizes = Vec::new();
    for units in [5_000, 50_000] {
        lab.write("units.s", format!("{UNIT}\n.rept {units}\nunit\n.endr\n"));
        lab.sh(
            "loongarch64-linux-gnu-gcc -shared -nostdlib -Wa,-mno-relax -Wl,--no-relax units.s -o units.so",
        );
        let (time, memory) = measure(&lab, 5, "./loongsmith audit units.so")?;
        println!("{units} guarded functions: {:.0} ms, peak memory {:.0} MB", time * 1e3, memory / 1e6);
        sizes.push((time, memory));
    }
    let (time, memory) = (sizes[1].0 / sizes[0].0, sizes[1].1 / sizes[0].1);
    println!("at ten times the size: {time:.1} times the time, {memory:.1} times the memory");
    if time.max(memory) > 10.0 {
        missed += " growth at most tenfold;";
    }
    if missed.is_empty() {
        Ok(())
    } else {
        Err(format!("targets missed:{}", missed.trim_end_matches(';')).into())
    }
}

/// Seconds and bytes.
pub fn measure(lab: &Lab, runs: usize, command: &str) -> Result<(f64, f64)> {
    let figures = lab.sh(&format!("python3 measure.py {runs} {command}"));
    let (time, memory) = figures.trim().split_once(' ').ok_or("the measurement gave no figures")?;
    Ok((time.parse()?, memory.parse()?))
}
