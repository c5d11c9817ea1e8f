//! Tiny programs that show what a machine really does. QEMU's CPU names and options promise more, and less.

use std::path::Path;

use loongsmith_base::{Result, Sha256, files, process};
use loongsmith_target::{Feature, Features, World};
use loongsmith_toolchain::Sandbox;
use serde::{Deserialize, Serialize};

use crate::{kind::MachineKind, limit::Limit, machine::Target};

/// `$t0, $t1, $sp` as the operands of an atomic instruction.
const ON_STACK: u32 = 13 << 10 | 3 << 5 | 12;

/// One instruction of each feature that a profile can have.
const INSTRUCTIONS: [(Feature, u32); 8] = [
    (Feature::Lsx, 0x7127_0000),                      // vxor.v
    (Feature::Lasx, 0x7527_0000),                     // xvxor.v
    (Feature::Frecipe, 0x0114_7400),                  // frecipe.s
    (Feature::LamBh, 0x385c_0000 | ON_STACK),         // amswap.b
    (Feature::Lamcas, 0x3859_0000 | ON_STACK),        // amcas.w
    (Feature::LlacqScrel, 0x3857_8000 | 3 << 5 | 12), // llacq.w
    (Feature::Scq, 0x3857_0000 | ON_STACK),           // sc.q
    (Feature::Ual, 0x2880_046c),                      // ld.w $t0, $sp, 1
];
/// `li.w $a0, 42`: a status that a shell's own failures do not give.
const SUCCEED: u32 = 0x0380_a804;
/// `li.w $a7, 93; syscall 0`
const EXIT: [u32; 2] = [0x0381_740b, 0x002b_0000];
/// Its status is `AT_PAGESZ` in KiB.
#[rustfmt::skip]
const PAGE_SIZE: [u32; 13] = [
    0x02c0_206c,                                        // $t0 = argv
    0x28c0_018d, 0x02c0_218c, 0x47ff_f9bf,              // skip the arguments
    0x28c0_018d, 0x02c0_218c, 0x47ff_f9bf,              // and the environment
    0x28c0_018d, 0x28c0_2184, 0x02c0_418c,              // $t1, $a0 = the next entry of auxv
    0x02ff_e9ad, 0x47ff_f1bf,                           // until $t1 is 6
    0x0045_2884,                                        // $a0 >>= 10
];
/// Its status is `42 + rt_sigprocmask(_, 0, 0, 16)`. Only the old world has signal sets of 16 bytes.
const OLD_WORLD: [u32; 6] = [0x0015_0005, 0x0015_0006, 0x0380_4007, 0x0382_1c0b, 0x002b_0000, 0x0280_a884];

/// The probe that runs wherever a LoongArch program does.
pub(crate) const BASE: &str = "base";

/// What the probes showed of a machine.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Probed {
    /// A kernel makes up for a CPU without unaligned access, so that one says nothing of real hardware.
    pub(crate) runs: Features,
    pub(crate) page_size: u64,
    pub(crate) world: World,
}

/// The features that the probes cover.
pub(crate) fn features() -> Features {
    INSTRUCTIONS.iter().map(|&(feature, _)| feature).collect()
}

fn programs() -> Vec<(&'static str, Vec<u32>)> {
    let mut programs =
        vec![(BASE, vec![SUCCEED]), ("page-size", PAGE_SIZE.into()), ("old-world", OLD_WORLD.into())];
    programs.extend(INSTRUCTIONS.map(|(feature, word)| (feature.name(), vec![word, SUCCEED])));
    programs
}

/// For the cache key of whatever holds the probes or their answers.
pub(crate) fn checksum() -> Sha256 {
    Sha256::of(format!("{:?}", programs()))
}

/// A static executable that runs `code` and exits with `$a0`.
fn executable(code: &[u32]) -> Vec<u8> {
    const ADDRESS: u64 = 0x1_2000_0000;
    const HEADERS: u64 = 64 + 56;
    let size = HEADERS + 4 * (code.len() + EXIT.len()) as u64;
    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    let header = [
        (2, 2),
        (258, 2),
        (1, 4),
        (ADDRESS + HEADERS, 8),
        (64, 8),
        (0, 8),
        (0x43, 4),
        (64, 2),
        (56, 2),
        (1, 2),
        (0, 6),
    ];
    let segment = [(1, 4), (5, 4), (0, 8), (ADDRESS, 8), (ADDRESS, 8), (size, 8), (size, 8), (1 << 16, 8)];
    for (value, width) in header.into_iter().chain(segment) {
        file.extend(&u64::to_le_bytes(value)[..width]);
    }
    file.extend(code.iter().chain(&EXIT).flat_map(|word| word.to_le_bytes()));
    file
}

/// Writes the probes into `dir`.
pub(crate) fn write(dir: &Path) -> Result<()> {
    for (name, code) in programs() {
        files::write_script(&dir.join(name), executable(&code))?;
    }
    Ok(())
}

/// Whether plain code runs when the probe in the sandbox's `dir` is started through `launcher`.
pub(crate) fn starts(sandbox: &Sandbox, dir: &str, launcher: &[String]) -> Result<bool> {
    Ok(output(sandbox, dir, launcher, &script_for(&[BASE]))? == format!("{BASE} 42\n"))
}

/// Starts every probe in that way. `None` means that not even plain code runs.
pub(crate) fn run(sandbox: &Sandbox, dir: &str, launcher: &[String]) -> Result<Option<Probed>> {
    Ok(read(&output(sandbox, dir, launcher, &script())?))
}

fn output(sandbox: &Sandbox, dir: &str, launcher: &[String], script: &str) -> Result<String> {
    let argv = ["sh", "-c", script, dir].into_iter().chain(launcher.iter().map(String::as_str));
    Ok(String::from_utf8_lossy(&process::output(&mut sandbox.command(argv)?)?.stdout).into_owned())
}

/// Starts the probes in the directory `$0` through the command `"$@"`, and prints the name and status of each.
pub(crate) fn script() -> String {
    script_for(&programs().into_iter().map(|(name, _)| name).collect::<Vec<_>>())
}

fn script_for(names: &[&str]) -> String {
    format!(r#"ulimit -c 0; for p in {}; do "$@" "$0/$p" >&2; echo $p $?; done"#, names.join(" "))
}

/// Reads what [`script`] printed.
pub(crate) fn read(output: &str) -> Option<Probed> {
    let status =
        |name: &str| output.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok());
    let succeeded = |name: &str| status(name) == Some(42_u64);
    if !succeeded(BASE) {
        return None;
    }
    Some(Probed {
        runs: features().iter().filter(|feature| succeeded(feature.name())).collect(),
        page_size: status("page-size")? << 10,
        world: if succeeded("old-world") { World::Old } else { World::New },
    })
}

/// What QEMU lets through that the target would not, given the probes that `machine` ran.
pub(crate) fn limits(machine: MachineKind, runs: Features, target: &Target) -> Vec<Limit> {
    let surplus = runs.without(target.features);
    let instructions = surplus.without(Feature::Ual.into());
    let mut limits = Vec::new();
    if !instructions.is_empty() {
        limits.push(Limit::Untrapped {
            machine: machine.clone(),
            surplus: instructions,
            target: target.name.clone(),
        });
    }
    if surplus.has(Feature::Ual) {
        limits.push(Limit::UnalignedAccess { machine, target: target.name.clone() });
    }
    limits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_agreed_status_counts_as_having_run() {
        let probed = read("base 42\npage-size 16\nold-world 20\nlsx 42\nlasx 132\nscq 0\n").unwrap();
        assert_eq!(probed, Probed { runs: Feature::Lsx.into(), page_size: 16384, world: World::New });
        assert_eq!(read("base 126\npage-size 126\n"), None);
    }
}
