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
        self.bits[index] & 1 << mark as u8 != 0
    }

    #[inline]
    pub fn set_word(&mut self, index: usize, mark: Mark) {
        self.bits[index] |= 1 << mark as u8;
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

    /// The words with a mark, in a range that lies within one span.
    pub fn each(&self, range: Range<u64>, mark: Mark) -> impl Iterator<Item = u64> {
        let words = self.index(range.start).into_iter().flat_map(|first| first..);
        range
            .step_by(4)
            .zip(words)
            .filter(move |&(_, index)| self.word_has(index, mark))
            .map(|(address, _)| address)
    }
}
