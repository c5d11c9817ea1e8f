//! Where a machine differs from the target.

use std::fmt;

use loongsmith_target::Features;
use serde::{Deserialize, Serialize};

use crate::kind::MachineKind;

/// Something that a pass on a machine does not show. In JSON it is its sentence. `target` names a profile or a chip.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
pub enum Limit {
    /// Real hardware that has more than the target.
    WiderCpu {
        chip: String,
        surplus: Features,
        target: String,
    },
    /// Features that QEMU cannot switch off.
    Untrapped {
        machine: MachineKind,
        surplus: Features,
        target: String,
    },
    UnalignedAccess {
        machine: MachineKind,
        target: String,
    },
    VmNeedsLsx {
        target: String,
    },
    CLibraryAboveTarget {
        target: String,
    },
    /// The emulator cannot have the usual page size.
    PageSize {
        actual: u64,
    },
    OldWorldUnconfirmed,
    /// The old world's C library was loongsmith's stand-in.
    StandIn,
    /// The vm's programs run on Debian's C library, and not on the one that they were linked against.
    DebianLibc,
    /// `surplus` is what the host's handler runs and the emulator does not.
    HostBinfmt {
        page_size: u64,
        surplus: Features,
    },
    HostBinfmtIgnoresTarget,
    /// There is no binfmt handler, but the emulator starts a program's children itself.
    OnlyRunner,
    NoBinfmt,
    SimulatedGpu {
        model: String,
    },
    /// The job ran without a supervisor.
    CrashesUnseen,
    /// A sentence with details, read back from a result or a manifest.
    Recorded(String),
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WiderCpu { chip, surplus, target } => {
                write!(f, "the profile was not enforced: this {chip} also runs {surplus}, which {target} lacks")
            }
            Self::Untrapped { machine, surplus, target } => {
                write!(f, "the {machine} runs {surplus}, which {target} lacks; only the audit catches that")
            }
            Self::UnalignedAccess { machine, target } => {
                write!(f, "the {machine} allows unaligned access, which {target} lacks")
            }
            Self::VmNeedsLsx { target } => {
                write!(f, "the vm cannot represent {target}: Debian's own programs need lsx, so it stays on")
            }
            Self::CLibraryAboveTarget { target } => write!(
                f,
                "the toolchain's C library cannot represent {target}: it needs more than that CPU has, so programs \
                 linked to it stop with SIGILL or SIGBUS; use another `--system`, or `--toolchain` and `--sysroot` with one built for that CPU"
            ),
            Self::PageSize { actual } => {
                write!(f, "the emulator has {} KiB pages, where Loongson systems have 16 KiB", actual >> 10)
            }
            Self::OldWorldUnconfirmed => f.write_str(
                "the emulator's old world follows published sources and has not been compared with a real system",
            ),
            Self::StandIn => f.write_str(
                "the C library is a stand-in for the old world's, and has never met a real system; `--sysroot` takes a real one",
            ),
            Self::DebianLibc => f.write_str("the vm has Debian's glibc, which is newer than that of the system"),
            Self::HostBinfmt { page_size, surplus } => {
                write!(
                    f,
                    "LoongArch programs that start without `$RUNNER` may run on the host's binfmt handler, which drops \
                     the profile's CPU if they clear `QEMU_CPU`; it has {} KiB pages",
                    page_size >> 10
                )?;
                if surplus.is_empty() { Ok(()) } else { write!(f, " and also allows {surplus}") }
            }
            Self::HostBinfmtIgnoresTarget => f.write_str(
                "the host's binfmt handler has another CPU or world, so the profile is not enforced on LoongArch \
                 programs that start without `$RUNNER`",
            ),
            Self::OnlyRunner => f.write_str(
                "no binfmt handler is to be had, so scripts and builds start LoongArch programs only through `$RUNNER`",
            ),
            Self::NoBinfmt => f.write_str(
                "no binfmt handler is to be had, so LoongArch programs start only through `$RUNNER`: they cannot \
                 start other LoongArch programs, and scripts and builds cannot run them by name",
            ),
            Self::SimulatedGpu { model } => write!(
                f,
                "the GPU is a software model ({model}), which shows nothing of caches, ordering across PCIe, timing \
                 or the real driver's limits"
            ),
            Self::CrashesUnseen => f.write_str(
                "processes could not be traced, so a crash that a pipe, a script or a parent hides was not seen",
            ),
            Self::Recorded(sentence) => f.write_str(sentence),
        }
    }
}

impl From<Limit> for String {
    fn from(limit: Limit) -> Self {
        limit.to_string()
    }
}

impl From<String> for Limit {
    fn from(sentence: String) -> Self {
        let fixed = [
            Self::OldWorldUnconfirmed,
            Self::StandIn,
            Self::DebianLibc,
            Self::HostBinfmtIgnoresTarget,
            Self::OnlyRunner,
            Self::NoBinfmt,
            Self::CrashesUnseen,
        ];
        fixed.into_iter().find(|limit| limit.to_string() == sentence).unwrap_or(Self::Recorded(sentence))
    }
}
