//! Which machine an ELF file of any class and byte order is for.

use object::elf;

use crate::{FileReport, Kind, input::ReadError};

const EM_CUDA: u16 = 190;

/// The architecture's name, and what the header says that the file is.
pub fn architecture(bytes: &[u8]) -> Result<(String, Kind), ReadError> {
    let header: &[u8; 52] =
        bytes.first_chunk().ok_or_else(|| ReadError::damaged("it ends inside its ELF header"))?;
    let (wide, read): (bool, fn([u8; 2]) -> u16) = match header[4..7] {
        [class @ (1 | 2), 1, 1] => (class == 2, u16::from_le_bytes),
        [class @ (1 | 2), 2, 1] => (class == 2, u16::from_be_bytes),
        _ => return Err(ReadError::damaged("its ELF header is not valid")),
    };
    let name = match (read([header[18], header[19]]), wide) {
        (elf::EM_LOONGARCH, true) => FileReport::LOONGARCH64,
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
        (other, _) => &format!("machine {other}"),
    };
    Ok((name.to_owned(), kind(read([header[16], header[17]])).unwrap_or(Kind::Other)))
}

pub fn kind(e_type: u16) -> Option<Kind> {
    match e_type {
        elf::ET_EXEC => Some(Kind::Executable),
        elf::ET_DYN => Some(Kind::Library),
        elf::ET_REL => Some(Kind::Object),
        _ => None,
    }
}
