//! AMDGPU images: the containers that clang embeds them in, and what each says of itself.

mod bundle;
mod code_object;
mod offload;
mod processors;

use loongsmith_elf::Elf;
use object::{LittleEndian as Le, read::elf::SectionHeader};
use serde::{Deserialize, Serialize};

use crate::input::ReadError;

const MAX_IMAGES: usize = 4096;
/// Decoded, metadata takes many times its size.
const MAX_METADATA: u64 = 32 << 20;
const MAX_UNPACKED: u64 = 512 << 20;

/// Code for an AMD GPU.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GpuImage {
    /// As clang spells it: `gfx803`.
    pub gpu: String,
    /// The modes that it is tied to, such as `xnack-`.
    pub features: Vec<String>,
    pub form: GpuForm,
    /// `None` for a file that is itself the image, or has no section headers.
    pub section: Option<String>,
    pub bytes: u64,
    /// `None` for bitcode, and for code that is not for the HSA runtime.
    pub code_object_version: Option<u32>,
    pub kernels: Vec<GpuKernel>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum GpuForm {
    CodeObject,
    /// What an object holds until it is linked. Its kernels are not listed.
    Bitcode,
}

/// A kernel, as its image's metadata declares it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GpuKernel {
    pub name: String,
    /// The whole argument segment.
    pub argument_bytes: u64,
    /// Up to the end of the last argument that the program passes.
    pub explicit_bytes: u64,
    /// What the runtime fills in after those.
    pub implicit_bytes: u64,
    pub arguments: Vec<GpuArgument>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct GpuArgument {
    pub offset: u64,
    pub size: u64,
    /// Such as `global_buffer`. Those of implicit arguments begin with `hidden_`.
    pub kind: String,
}

/// Why something was not listed.
#[derive(Debug)]
pub enum Fault {
    Damaged(String),
    /// A format that is not known here, or more than a limit allows.
    Unexamined(String),
}

fn damaged(what: &str) -> Fault {
    Fault::Damaged(what.to_owned())
}

/// One file's images. A fault in one image does not hide the others.
#[derive(Default)]
pub struct Survey {
    pub images: Vec<GpuImage>,
    pub faults: Vec<(Option<String>, Fault)>,
    section: Option<String>,
    metadata_bytes: u64,
    unpacked_bytes: u64,
}

impl Survey {
    pub fn of_host(elf: &Elf) -> Result<Self, ReadError> {
        let mut survey = Self::default();
        if elf.sections.is_empty() {
            offload::search(elf.bytes, &mut survey);
        }
        for section in elf.sections.iter() {
            let name = elf.sections.section_name(Le, section).unwrap_or_default();
            let read = match name {
                b".llvm.offloading" | b".llvm.offloading.relocatable" => offload::read,
                b".hip_fatbin" => bundle::read,
                _ => continue,
            };
            survey.section = Some(String::from_utf8_lossy(name).into_owned());
            let result = read(section.data(Le, elf.bytes)?, &mut survey);
            survey.record(result);
            if survey.is_full() {
                break;
            }
        }
        Ok(survey)
    }

    pub fn of_code_object(bytes: &[u8]) -> Self {
        let mut survey = Self::default();
        let result = survey.add(bytes, "");
        survey.record(result);
        survey
    }

    fn is_full(&self) -> bool {
        self.images.len() + self.faults.len() >= MAX_IMAGES
    }

    fn record(&mut self, result: Result<(), Fault>) {
        self.faults.extend(result.err().map(|fault| (self.section.clone(), fault)));
    }

    /// Takes one image. `target` is what its container calls it, such as `gfx906:xnack-`, or empty.
    fn add(&mut self, bytes: &[u8], target: &str) -> Result<(), Fault> {
        if self.is_full() {
            return Err(Fault::Unexamined(format!("the images after the first {MAX_IMAGES}")));
        }
        let mut words = target.split(':').map(str::to_owned);
        let mut image = GpuImage {
            gpu: words.next().unwrap_or_default(),
            features: words.collect(),
            form: GpuForm::Bitcode,
            section: self.section.clone(),
            bytes: bytes.len() as u64,
            code_object_version: None,
            kernels: Vec::new(),
        };
        let result = match bytes {
            [b'B', b'C', 0xc0, 0xde, ..] => Ok(()),
            _ => code_object::read(bytes, &mut image, self),
        };
        if !matches!(result, Err(Fault::Damaged(_))) {
            self.images.push(image);
        }
        self.record(result);
        Ok(())
    }
}

/// A little-endian number of `N` bytes.
fn number<const N: usize>(bytes: &[u8], at: u64) -> Option<u64> {
    Some(part(bytes, at, N as u64)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

fn part(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
}

/// Linkers pad between the containers of one section.
fn after_padding(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|&&byte| byte == 0).count()..]
}
