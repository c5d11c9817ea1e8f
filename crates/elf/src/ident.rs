//! What the first bytes of an ELF file of any class and byte order say.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use object::elf;
use serde::{Deserialize, Serialize};

use crate::error::Error;

const EM_CUDA: u16 = 190;

/// What a file is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileKind {
    Executable,
    Library,
    Object,
    /// Anything else: a core dump, an archive, a file that could not be read.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ident {
    /// By `e_type` alone, so a position-independent executable is a `Library`.
    pub kind: FileKind,
    machine: u16,
    is_64_bit: bool,
}

impl Ident {
    /// So many bytes are enough for [`Self::parse`].
    pub const SIZE: u64 = 64;
    pub const LOONGARCH64: &str = "loongarch64";

    /// The first [`Self::SIZE`] bytes of a file, or all of a shorter one.
    pub fn read_head(path: &Path) -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        File::open(path)?.take(Self::SIZE).read_to_end(&mut head)?;
        Ok(head)
    }

    /// False too if the file cannot be read.
    pub fn is_loongarch64_file(path: &Path) -> bool {
        Self::read_head(path).is_ok_and(|head| Self::parse(&head).is_ok_and(Self::is_loongarch64))
    }

    pub fn parse(head: &[u8]) -> Result<Self, Error> {
        let header: &[u8; 52] =
            head.first_chunk().ok_or_else(|| Error::damaged("it ends inside its ELF header"))?;
        let read = match header[..7] {
            [0x7f, b'E', b'L', b'F', 1 | 2, elf::ELFDATA2LSB, 1] => u16::from_le_bytes,
            [0x7f, b'E', b'L', b'F', 1 | 2, elf::ELFDATA2MSB, 1] => u16::from_be_bytes,
            _ => return Err(Error::damaged("its ELF header is not valid")),
        };
        let kind = match read([header[16], header[17]]) {
            elf::ET_EXEC => FileKind::Executable,
            elf::ET_DYN => FileKind::Library,
            elf::ET_REL => FileKind::Object,
            _ => FileKind::Other,
        };
        Ok(Self { kind, machine: read([header[18], header[19]]), is_64_bit: header[4] == elf::ELFCLASS64 })
    }

    pub fn is_loongarch64(self) -> bool {
        self.machine == elf::EM_LOONGARCH && self.is_64_bit
    }

    pub fn is_amdgpu(self) -> bool {
        self.machine == elf::EM_AMDGPU
    }

    /// Whether it is not for the machine that `uname -m` names. It is false for a machine that is not known here.
    pub(crate) fn is_foreign_to(self, uname: &str) -> bool {
        let native = match uname {
            Self::LOONGARCH64 => elf::EM_LOONGARCH,
            "x86_64" => elf::EM_X86_64,
            "aarch64" => elf::EM_AARCH64,
            _ => return false,
        };
        self.machine != native || !self.is_64_bit
    }

    pub fn architecture(self) -> String {
        let name = match (self.machine, self.is_64_bit) {
            (elf::EM_LOONGARCH, true) => Self::LOONGARCH64,
            (elf::EM_LOONGARCH, false) => "loongarch32",
            (elf::EM_X86_64, _) => "x86-64",
            (elf::EM_386, _) => "x86",
            (elf::EM_AARCH64, _) => "aarch64",
            (elf::EM_ARM, _) => "arm",
            (elf::EM_RISCV, true) => "riscv64",
            (elf::EM_RISCV, false) => "riscv32",
            (elf::EM_MIPS, true) => "mips64",
            (elf::EM_MIPS, false) => "mips",
            (elf::EM_PPC64, _) => "ppc64",
            (elf::EM_PPC, _) => "ppc",
            (elf::EM_S390, _) => "s390",
            (elf::EM_SPARCV9, _) => "sparc64",
            (elf::EM_AMDGPU, _) => "amdgpu",
            (elf::EM_BPF, _) => "bpf",
            (EM_CUDA, _) => "cuda",
            (other, _) => return format!("machine {other}"),
        };
        name.to_owned()
    }
}
