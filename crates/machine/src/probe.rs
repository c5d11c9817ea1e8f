//! Tiny programs that show which instructions a machine runs. QEMU's CPU names promise more, and less, than it does.

use std::path::Path;

use loongsmith_base::{Result, files, process};
use loongsmith_target::{Feature, Features};
use loongsmith_toolchain::Sandbox;

use crate::{kind::MachineKind, limit::Limit, machine::Target};

/// `$t0, $t1, $sp` as the operands of an atomic instruction.
const ON_STACK: u32 = 13 << 10 | 3 << 5 | 12;

/// One instruction of each feature that a profile can have.
const INSTRUCTIONS: [(Feature, u32); 7] = [
    (Feature::Lsx, 0x7127_0000),                      // vxor.v
    (Feature::Lasx, 0x7527_0000),                     // xvxor.v
    (Feature::Frecipe, 0x0114_7400),                  // frecipe.s
    (Feature::LamBh, 0x385c_0000 | ON_STACK),         // amswap.b
    (Feature::Lamcas, 0x3859_0000 | ON_STACK),        // amcas.w
    (Feature::LlacqScrel, 0x3857_8000 | 3 << 5 | 12), // llacq.w
    (Feature::Scq, 0x3857_0000 | ON_STACK),           // sc.q
];
const NOP: u32 = 0x0340_0000;
/// `li.w $a7, 93; li.w $a0, 42; syscall 0`: a status that a shell's own failures do not give.
const EXIT_42: [u32; 3] = [0x0381_740b, 0x0380_a804, 0x002b_0000];

/// The features that the probes cover.
pub(crate) fn probed() -> Features {
    INSTRUCTIONS.iter().map(|&(feature, _)| feature).collect()
}

/// A static executable that runs one instruction and exits.
fn executable(instruction: u32) -> Vec<u8> {
    const BASE: u64 = 0x1_2000_0000;
    const HEADERS: u64 = 64 + 56;
    let size = HEADERS + 16;
    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    let header = [
        (2, 2),
        (258, 2),
        (1, 4),
        (BASE + HEADERS, 8),
        (64, 8),
        (0, 8),
        (0x43, 4),
        (64, 2),
        (56, 2),
        (1, 2),
        (0, 6),
    ];
    let segment = [(1, 4), (5, 4), (0, 8), (BASE, 8), (BASE, 8), (size, 8), (size, 8), (1 << 16, 8)];
    for (value, width) in header.into_iter().chain(segment) {
        file.extend(&u64::to_le_bytes(value)[..width]);
    }
    file.extend([instruction].into_iter().chain(EXIT_42).flat_map(u32::to_le_bytes));
    file
}

/// Writes the probes into `dir`.
pub(crate) fn write(dir: &Path) -> Result<()> {
    let named = INSTRUCTIONS.iter().map(|(feature, word)| (feature.name(), *word));
    for (name, word) in named.chain([("base", NOP)]) {
        files::write_script(&dir.join(name), executable(word))?;
    }
    Ok(())
}

/// Which of `features` run when the probes in the sandbox's `dir` are started through `launcher`. `None` means that
/// not even plain code does.
pub(crate) fn run(
    sandbox: &Sandbox,
    dir: &str,
    launcher: &[&str],
    features: Features,
) -> Result<Option<Features>> {
    let script = script(features);
    let output = process::output(&mut sandbox.command([&["sh", "-c", &script, dir], launcher].concat())?)?;
    Ok(read(&String::from_utf8_lossy(&output.stdout)))
}

/// Starts the probes in the folder `$0` through the command `"$@"`, and prints the names of those that ran.
pub(crate) fn script(features: Features) -> String {
    let names: Vec<_> = features.iter().map(Feature::name).collect();
    format!(
        r#"ulimit -c 0; for p in base {}; do "$@" "$0/$p"; [ $? != 42 ] || echo $p; done"#,
        names.join(" ")
    )
}

/// Reads what [`script`] printed.
pub(crate) fn read(ran: &str) -> Option<Features> {
    ran.starts_with("base").then(|| ran.lines().filter_map(|name| name.parse::<Feature>().ok()).collect())
}

/// What QEMU lets through that the target would not, given the probes that `machine` ran.
pub(crate) fn limits(machine: MachineKind, runs: Features, target: &Target) -> Vec<Limit> {
    let surplus = runs.without(target.features);
    let mut limits = Vec::new();
    if !surplus.is_empty() {
        limits.push(Limit::Untrapped { machine: machine.clone(), surplus, target: target.name.clone() });
    }
    if !target.features.has(Feature::Ual) {
        limits.push(Limit::UnalignedAccess { machine, target: target.name.clone() });
    }
    limits
}
