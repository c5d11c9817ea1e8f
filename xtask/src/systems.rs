//! Real software on each system, and the tables of the C libraries' symbols.

use std::{path::Path, process::Command};

use loongsmith_testkit::{Lab, debian_package};

use crate::{
    Result,
    repository::{root, run},
    scratch::Scratch,
};

const SYSTEMS: [&str; 5] = ["glibc-2.36", "debian", "musl", "static", "old-world"];
/// Its wheel has Zig's record of glibc's symbols.
const ZIG: &str = "ziglang==0.17.1";

pub fn ports(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    for system in SYSTEMS {
        scratch.loongsmith(&format!(
            "test micropython zstd sqlite lua --system {system} --workspace {system}"
        ))?;
    }
    scratch.loongsmith("test micropython --profile generic --workspace generic")
}

/// Debian's own QEMU and C libraries run what was built for ours.
pub fn foreign_libc(binary: &Path) -> Result {
    let (scratch, lab) = (Scratch::new(binary)?, Lab::new(&[]));
    let program =
        "import ffi, tls; print(ffi.open('libc.so.6').func('i', 'abs', 'i')(-42), tls.SSLContext(0))";
    let musl = debian_package("musl:loong64").join("usr/lib/loongarch64-linux-musl/libc.so");
    for (system, loader) in [("glibc-2.36", String::new()), ("musl", musl.display().to_string())] {
        let mut release =
            scratch.command(&format!("release micropython --system {system} --skip-checks --out"));
        scratch.run(release.arg(lab.path(system)))?;
        print!(
            "{}",
            lab.sh(&format!(
                "qemu-loongarch64 {loader} {system}/bin/micropython -c \"{program}\" | grep ^42"
            ))
        );
    }
    Ok(())
}

/// `cargo xtask symbols`. musl's symbols are those of the system `musl`.
pub fn symbols(binary: &Path) -> Result {
    let scratch = Scratch::new(binary)?;
    scratch.loongsmith("build musl --system musl --profile generic --workspace work")?;
    let script = format!(
        "pip3 download --quiet --no-deps {ZIG}
        python3 -m zipfile --extract ziglang-*.whl .
        readelf --wide --dyn-syms work/ports/musl/prefix/sysroot/usr/lib/libc.so | awk '$7 != \"UND\" {{ print $8 }}' >musl
        python3 \"$0/xtask/src/libc_symbols.py\" ziglang/lib/libc/glibc/abilists musl \\
            \"$0/ports/glibc-old-world/symbols.txt\" \"$0/crates/target/src/symbols/functions.txt\""
    );
    run(Command::new("sh").args(["-ec", &script]).arg(root()).current_dir(scratch.dir()))
}
