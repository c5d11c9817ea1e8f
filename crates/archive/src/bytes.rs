//! Bytes that threads share without copying.

use std::{
    fs::File,
    io,
    ops::{Deref, Range},
    sync::Arc,
};

/// A part of a mapped file or of a buffer, which it keeps alive.
#[derive(Clone)]
pub struct Bytes {
    whole: Arc<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
}

impl Bytes {
    pub fn new(whole: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        Self { range: 0..whole.as_ref().len(), whole: Arc::new(whole) }
    }

    #[allow(unsafe_code)]
    pub fn map(file: &File) -> io::Result<Self> {
        // SAFETY: the mapping is read-only. As with linkers and every other tool that maps its input, the file must
        // not be changed while it is read; copying it instead would take longer than the whole audit.
        Ok(Self::new(unsafe { memmap2::Mmap::map(file)? }))
    }

    /// `size` bytes from `offset`, if they are all there.
    pub fn part(&self, offset: u64, size: u64) -> Option<Self> {
        let start = self.range.start.checked_add(offset.try_into().ok()?)?;
        let end = start.checked_add(size.try_into().ok()?)?;
        (end <= self.range.end).then(|| Self { whole: Arc::clone(&self.whole), range: start..end })
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &(*self.whole).as_ref()[self.range.clone()]
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}
