//! What is known about each word of the code, a bit for each fact.

use std::ops::Range;

use crate::binary::Binary;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    /// It is an instruction.
    Code,
    /// Something jumps or points here.
    Leader,
    /// A function starts here.
    Start,
    /// A run of code starts here that nothing was seen to jump or point to.
    Orphan,
    /// Control never passes from this instruction to the next, although its kind would allow that.
    Last,
    /// A function ends with this word, by the word of the unwind or Go tables.
    TableEnd,
    /// It is read as data.
    Data,
    /// What follows from here is not the shape of code.
    Rejected,
}

pub struct Marks {
    /// Each span of code and the index of its first word.
    spans: Vec<(Range<u64>, usize)>,
    bits: Vec<u8>,
}

impl Marks {
    pub fn new(elf: &Binary) -> Self {
        let mut words = 0;
        let mut spans = Vec::new();
        for span in &elf.code {
            spans.push((span.address..span.end(), words));
            words += span.size / 4;
        }
        Self { spans, bits: vec![0; words] }
    }

    /// The number of the word at an address. Within a span, the following words have the following numbers.
    #[inline]
    pub fn index(&self, address: u64) -> Option<usize> {
        let after = self.spans.partition_point(|(span, _)| span.start <= address);
        let (span, first) = self.spans[..after].last()?;
        (address < span.end && address.is_multiple_of(4)).then(|| first + (address - span.start) as usize / 4)
    }

    #[inline]
    pub fn word_has(&self, index: usize, mark: Mark) -> bool {
        self.bits[index] & Self::bit(mark) != 0
    }

    #[inline]
    pub fn set_word(&mut self, index: usize, mark: Mark) {
        self.bits[index] |= Self::bit(mark);
    }

    #[inline]
    pub fn has(&self, address: u64, mark: Mark) -> bool {
        self.index(address).is_some_and(|index| self.word_has(index, mark))
    }

    #[inline]
    pub fn set(&mut self, address: u64, mark: Mark) {
        if let Some(index) = self.index(address) {
            self.set_word(index, mark);
        }
    }

    pub const fn bit(mark: Mark) -> u8 {
        1 << mark as u8
    }

    /// The marks of this word and of those after it.
    #[inline]
    pub fn of_words_from(&self, index: usize) -> &[u8] {
        &self.bits[index..]
    }

    #[inline]
    pub fn set_words(&mut self, indexes: Range<usize>, mark: Mark) {
        self.bits[indexes].iter_mut().for_each(|bits| *bits |= Self::bit(mark));
    }

    /// The first word that has a mark, or that lacks it, in a range that lies within one span.
    #[inline(always)]
    pub fn first(&self, range: Range<u64>, mark: Mark, is_set: bool) -> Option<u64> {
        let bits = &self.bits[self.index(range.start)?..];
        let bits = &bits[..bits.len().min(range.end.saturating_sub(range.start).div_ceil(4) as usize)];
        let (eights, rest) = bits.as_chunks::<8>();
        let hits = |eight: &[u8; 8]| {
            let eight = u64::from_le_bytes(*eight);
            (if is_set { eight } else { !eight }) & u64::from_le_bytes([Self::bit(mark); 8])
        };
        let index = match eights.iter().position(|eight| hits(eight) != 0) {
            Some(at) => 8 * at + hits(&eights[at]).trailing_zeros() as usize / 8,
            None => {
                8 * eights.len() + rest.iter().position(|bits| (bits & Self::bit(mark) != 0) == is_set)?
            }
        };
        Some(range.start + 4 * index as u64)
    }

    /// The words with a mark, in a range that lies within one span.
    pub fn each(&self, range: Range<u64>, mark: Mark) -> impl Iterator<Item = u64> {
        let mut from = range.start;
        std::iter::from_fn(move || self.first(from..range.end, mark, true).inspect(|found| from = found + 4))
    }
}
