//! Clang's offload bundles, which HIP uses: a table of images by target, perhaps compressed as a whole.

use std::io::Read;

use loongsmith_archive::byte_size;

use crate::gpu::{
    bytes::{after_padding, number, part},
    image::{ImageError, damaged},
    inventory::{Inventory, MAX_IMAGES},
};

const MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const PACKED_MAGIC: &[u8] = b"CCOB";
const MAX_UNPACKED: u64 = 512 << 20;
const MAX_ID_BYTES: u64 = 1024;

pub fn read(section: &[u8], inventory: &mut Inventory) -> Result<(), ImageError> {
    let mut rest = after_padding(section);
    while !rest.is_empty() {
        let size =
            if rest.starts_with(PACKED_MAGIC) { packed(rest, inventory)? } else { plain(rest, inventory)? };
        rest = after_padding(&rest[size..]);
    }
    Ok(())
}

fn cut() -> ImageError {
    damaged("its bundle points outside itself")
}

/// Returns the bundle's size.
fn plain(bytes: &[u8], inventory: &mut Inventory) -> Result<usize, ImageError> {
    if !bytes.starts_with(MAGIC) {
        return Err(damaged("it does not start as an offload bundle does"));
    }
    let count = number::<8>(bytes, 24).filter(|&count| count <= MAX_IMAGES as u64).ok_or_else(cut)?;
    let (mut at, mut end) = (32, 32);
    for _ in 0..count {
        let entry = || {
            let (offset, size) = (number::<8>(bytes, at)?, number::<8>(bytes, at + 8)?);
            let id = part(bytes, at + 24, number::<8>(bytes, at + 16).filter(|&size| size <= MAX_ID_BYTES)?)?;
            Some((str::from_utf8(id).ok()?, offset, part(bytes, offset, size)?))
        };
        let (id, offset, image) = entry().ok_or_else(cut)?;
        at += 24 + id.len() as u64;
        end = end.max(at).max(offset + image.len() as u64);
        match id.split_once("-amdgcn-amd-amdhsa-") {
            Some((_, target)) => inventory.add(image, target.trim_start_matches('-'))?,
            // The host's entry is empty.
            None if image.is_empty() || inventory.is_full() => {}
            None => inventory.record(Err(ImageError::Unexamined(format!("an image for {id}")))),
        }
    }
    Ok(end as usize)
}

fn packed(bytes: &[u8], inventory: &mut Inventory) -> Result<usize, ImageError> {
    let (header, size, unpacked) = match number::<2>(bytes, 4).ok_or_else(cut)? {
        2 => (24, number::<4>(bytes, 8), number::<4>(bytes, 12)),
        3 => (32, number::<8>(bytes, 8), number::<8>(bytes, 16)),
        other => return Err(ImageError::Unexamined(format!("a compressed bundle of version {other}"))),
    };
    let data = size.and_then(|size| part(bytes, header, size.checked_sub(header)?)).ok_or_else(cut)?;
    let unpacked = unpacked.ok_or_else(cut)?;
    inventory.unpacked_bytes = inventory.unpacked_bytes.saturating_add(unpacked);
    if inventory.unpacked_bytes > MAX_UNPACKED {
        return Err(ImageError::Unexamined(format!("compressed bundles past {}", byte_size(MAX_UNPACKED))));
    }
    let broken = |_| damaged("its bundle does not unpack");
    let decoder: Box<dyn Read> = match number::<2>(bytes, 6).ok_or_else(cut)? {
        0 => Box::new(flate2::bufread::ZlibDecoder::new(data)),
        1 => Box::new(zstd::Decoder::with_buffer(data).map_err(broken)?),
        other => return Err(ImageError::Unexamined(format!("a bundle that is packed with method {other}"))),
    };
    let mut bundle = Vec::new();
    if decoder.take(unpacked + 1).read_to_end(&mut bundle).map_err(broken)? as u64 != unpacked {
        return Err(damaged("its bundle does not unpack to the size that it states"));
    }
    plain(&bundle, inventory)?;
    Ok(header as usize + data.len())
}
