//! The audit of a wheel that holds a library of 200 MB, and of 2 GB, against Python unpacking and hashing it.

use std::path::Path;

use loongsmith_testkit::Lab;

use crate::Result;

/// 20 MB of functions, each with an LSX instruction.
const FILLER: &str = r"
    .macro function
    .type f\@, @function
f\@:
    .cfi_startproc
    vadd.b $vr0, $vr0, $vr1
    .fill 998, 4, 0x02c00484 + (\@ % 64) * 0x400
    ret
    .cfi_endproc
    .size f\@, . - f\@
    .endm
    .rept 5000
    function
    .endr
";

const LAST: &str =
    r#"void last(void) { __asm__ volatile("vadd.b $vr0,$vr0,$vr1; xvadd.b $xr0,$xr0,$xr1"); }"#;

/// Packs the wheel, times the peer, and runs the audit. It prints the two times and the audit's peak memory.
const MEASURE: &str = r#"
import base64, hashlib, json, os, subprocess, time, zipfile
wheel = "big-1-py3-none-linux_loongarch64.whl"
with open("big.so", "rb") as library:
    digest = base64.urlsafe_b64encode(hashlib.file_digest(library, "sha256").digest()).decode().rstrip("=")
with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as packed:
    packed.write("big.so")
    tags = b"Tag: py3-none-linux_loongarch64\n"
    tags_digest = base64.urlsafe_b64encode(hashlib.sha256(tags).digest()).decode().rstrip("=")
    packed.writestr("big-1.dist-info/WHEEL", tags)
    packed.writestr("big-1.dist-info/RECORD", f"big.so,sha256={digest},\nbig-1.dist-info/WHEEL,sha256={tags_digest},\n")
os.remove("big.so")

start = time.monotonic()
hashlib.file_digest(zipfile.ZipFile(wheel).open("big.so"), "sha256")
peer = time.monotonic() - start

start = time.monotonic()
audit = subprocess.Popen(["./loongsmith", "audit", wheel, "--format", "json"], stdout=subprocess.PIPE)
report = json.load(audit.stdout)
usage = os.wait4(audit.pid, 0)[2]
found = [(finding["rule"], finding.get("function")) for file in report["files"] for finding in file["findings"]]
assert found == [("isa-above-profile", "last")], found
print(peer, time.monotonic() - start, usage.ru_maxrss * 1024)
"#;

pub fn run(binary: &Path) -> Result {
    let lab = Lab::new(&[]);
    lab.write("filler.s", FILLER);
    lab.write("last.c", LAST);
    lab.write("measure.py", MEASURE);
    std::fs::copy(binary, lab.path("loongsmith"))?;
    lab.sh("loongarch64-linux-gnu-gcc -O2 -fPIC -mno-relax -c filler.s last.c");
    for copies in [10, 100] {
        let objects = "filler.o ".repeat(copies);
        lab.sh(&format!(
            "loongarch64-linux-gnu-gcc -shared -nostdlib -Wl,--no-relax {objects} last.o -o big.so"
        ));
        let size = lab.path("big.so").metadata()?.len() as f64;
        let figures = lab
            .sh("python3 measure.py")
            .split_whitespace()
            .map(str::parse)
            .collect::<std::result::Result<Vec<f64>, _>>()?;
        let [peer, audit, memory] = figures[..] else { return Err("the measurement gave no figures".into()) };
        println!(
            "{:5.0} MB library: audit {audit:.2} s, {:.2} times Python's unpacking and hashing; peak memory {:.0} MB",
            size / 1e6,
            audit / peer,
            memory / 1e6,
        );
    }
    Ok(())
}
