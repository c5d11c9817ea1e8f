//! Bounds-checked reads of the containers.

/// A little-endian number of `N` bytes.
pub fn number<const N: usize>(bytes: &[u8], at: u64) -> Option<u64> {
    Some(part(bytes, at, N as u64)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}

pub fn part(bytes: &[u8], offset: u64, size: u64) -> Option<&[u8]> {
    bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
}

/// Linkers pad between the containers of one section.
pub fn after_padding(bytes: &[u8]) -> &[u8] {
    &bytes[bytes.iter().take_while(|&&byte| byte == 0).count()..]
}
