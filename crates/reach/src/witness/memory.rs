//! The file's memory as the loader leaves it, and what a run has written.

use rustc_hash::FxHashMap;

use crate::{image::Image, proof::imports};

pub struct Memory<'i> {
    image: &'i Image<'i>,
    written: FxHashMap<u64, Option<u8>>,
}

impl<'i> Memory<'i> {
    pub fn new(image: &'i Image<'i>) -> Self {
        Self { image, written: FxHashMap::default() }
    }

    pub fn byte(&self, address: u64) -> Option<u8> {
        if let Some(&byte) = self.written.get(&address) {
            return byte;
        } else if let Some((import, _)) = self.image.import_at(address) {
            // The stack's canary and the standard streams are only compared and passed on.
            return imports::is_runtime(import).then_some(0);
        }
        match self.image.slot_at(address & !7) {
            Some(slot) => Some(slot.target.to_le_bytes()[address as usize % 8]),
            None => self.image.number_at(address, 1).map(|byte| byte as u8),
        }
    }

    pub fn set_byte(&mut self, address: u64, byte: Option<u8>) {
        self.written.insert(address, byte);
    }

    pub fn number(&self, address: u64, width: u8) -> Option<u64> {
        (0..width.into())
            .rev()
            .try_fold(0, |number, at| Some(number << 8 | u64::from(self.byte(address.wrapping_add(at))?)))
    }

    pub fn set_number(&mut self, address: u64, width: u8, number: Option<u64>) {
        for at in 0..width.min(8) {
            self.set_byte(address.wrapping_add(at.into()), number.map(|it| (it >> (8 * at)) as u8));
        }
    }

    /// The text at an address, without its NUL.
    pub fn text(&self, address: u64) -> Option<Vec<u8>> {
        const MAX_BYTES: u64 = 4096;
        let bytes = (0..MAX_BYTES).map(|at| self.byte(address.wrapping_add(at)));
        bytes
            .take_while(|&byte| byte != Some(0))
            .collect::<Option<Vec<_>>>()
            .filter(|text| text.len() < MAX_BYTES as usize)
    }
}

pub const BYTES: usize = 16;

/// The vector registers, byte by byte.
#[derive(Default)]
pub struct Vectors(pub [[Option<u8>; BYTES]; 32]);
