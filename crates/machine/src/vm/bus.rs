//! Giving the guest its PCI bus without firmware.
//!
//! Debian's kernel finds QEMU's bus only in ACPI tables, and the UEFI firmware that brings those more than doubles
//! the time of a boot. In a device tree it knows only Loongson's own bridges. So QEMU starts paused, the bridge in
//! its device tree is renamed to one of those, and then it goes on. (QEMU ignores `-dtb` on this board.)
//!
//! That bridge's driver gives each function 256 bytes of addresses where QEMU gives 4096, so the guest sees only the
//! functions of slots 0 and 1, as slots of their own. Every device must therefore be a function of slot 1.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Write},
    os::unix::{fs::FileExt, net::UnixStream},
    time::Duration,
};

const QEMUS_BRIDGE: &[u8; 21] = b"pci-host-ecam-generic";
const KNOWN_BRIDGE: &[u8; 21] = b"loongson,rs780e-pci\0\0";
/// The device tree lies below the kernel.
const LOW_MEMORY: usize = 2 << 20;

/// The property that puts the `number`th device where the guest will find it.
pub(super) fn address(number: usize) -> String {
    format!("addr=1.{number},multifunction=on")
}

/// Starts a paused QEMU, given its QMP socket and the file that is its memory.
pub(super) fn start(mut monitor: &UnixStream, memory: &File, patience: Duration) -> io::Result<()> {
    monitor.set_read_timeout(Some(patience))?;
    let mut answers = BufReader::new(monitor).lines();
    let mut execute = |command: &str| {
        writeln!(monitor, r#"{{"execute": "{command}"}}"#)?;
        while !answers.next().ok_or(io::ErrorKind::UnexpectedEof)??.starts_with(r#"{"return""#) {}
        io::Result::Ok(())
    };
    // QEMU answers only after its reset, which writes the device tree.
    execute("qmp_capabilities")?;
    let mut low = vec![0; LOW_MEMORY];
    memory.read_exact_at(&mut low, 0)?;
    let at = memchr::memmem::find(&low, QEMUS_BRIDGE)
        .ok_or_else(|| io::Error::other("its device tree has no PCI bridge that loongsmith knows"))?;
    memory.write_all_at(KNOWN_BRIDGE, at as u64)?;
    execute("cont")
}
