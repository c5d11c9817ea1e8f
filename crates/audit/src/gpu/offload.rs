//! LLVM's offload binaries, which OpenMP uses: each has one image and a table of strings, and they lie in a row.

use loongsmith_elf::Ident;

use crate::gpu::{
    bytes::{after_padding, number, part},
    image::{ImageError, damaged},
    inventory::Inventory,
};

const MAGIC: &[u8] = b"\x10\xff\x10\xad";
const VERSION: u64 = 1;
const HEADER: u64 = 32;
/// Clang writes two or three strings, each a word long.
const MAX_STRINGS: u64 = 64;
const MAX_STRING_BYTES: usize = 1024;
/// The kinds of image that are an ELF file, and bitcode. Clang leaves the kind of a linked image at 0.
const KNOWN_KINDS: u64 = 2;

struct Binary<'a> {
    size: usize,
    kind: u64,
    image: &'a [u8],
    triple: &'a str,
    arch: &'a str,
}

pub fn read(section: &[u8], inventory: &mut Inventory) -> Result<(), ImageError> {
    let mut rest = after_padding(section);
    while !rest.is_empty() {
        match number::<4>(rest, 4) {
            Some(VERSION) if rest.starts_with(MAGIC) => {}
            Some(other) if rest.starts_with(MAGIC) => {
                return Err(ImageError::Unexamined(format!("an offload binary of version {other}")));
            }
            _ => return Err(damaged("it does not start as an offload binary does")),
        }
        let binary = Binary::parse(rest).ok_or_else(|| damaged("its container points outside itself"))?;
        binary.add_to(inventory)?;
        rest = after_padding(&rest[binary.size..]);
    }
    Ok(())
}

/// For a file without section headers. What only looks like a header may be any program's data.
pub fn search(file: &[u8], inventory: &mut Inventory) {
    for binary in memchr::memmem::find_iter(file, &[MAGIC, &[VERSION as u8, 0, 0, 0]].concat())
        .filter_map(|at| Binary::parse(&file[at..]))
    {
        if let Err(fault) = binary.add_to(inventory) {
            return inventory.record(Err(fault));
        }
    }
}

impl<'a> Binary<'a> {
    fn parse(bytes: &'a [u8]) -> Option<Self> {
        let bytes = part(bytes, 0, number::<8>(bytes, 8).filter(|&size| size >= HEADER)?)?;
        let entry = part(bytes, number::<8>(bytes, 16)?, 40)?;
        let count = number::<8>(entry, 16).filter(|&count| count <= MAX_STRINGS)?;
        let string = |offset: u64| {
            let rest = bytes.get(usize::try_from(offset).ok()?..)?;
            str::from_utf8(&rest[..rest.iter().take(MAX_STRING_BYTES).position(|&byte| byte == 0)?]).ok()
        };
        let (mut triple, mut arch) = (None, "");
        for pair in part(bytes, number::<8>(entry, 8)?, count * 16)?.chunks(16) {
            match string(number::<8>(pair, 0)?)? {
                "triple" => triple = Some(string(number::<8>(pair, 8)?)?),
                "arch" => arch = string(number::<8>(pair, 8)?)?,
                _ => {}
            }
        }
        let image = part(bytes, number::<8>(entry, 24)?, number::<8>(entry, 32)?)?;
        Some(Self {
            size: bytes.len(),
            kind: number::<2>(entry, 0)?,
            image,
            triple: triple.unwrap_or(""),
            arch,
        })
    }

    fn add_to(&self, inventory: &mut Inventory) -> Result<(), ImageError> {
        let is_amdgpu = Ident::parse(self.image).is_ok_and(Ident::is_amdgpu);
        if is_amdgpu || (self.triple.starts_with("amdgcn") && self.kind <= KNOWN_KINDS) || inventory.is_full()
        {
            return inventory.add(self.image, self.arch);
        }
        let what = match self.triple {
            "" => "an image for an unnamed target".to_owned(),
            triple => format!("an image for {triple}"),
        };
        inventory.record(Err(ImageError::Unexamined(what)));
        Ok(())
    }
}
