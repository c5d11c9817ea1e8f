//! Helpers for readers.

use std::io::{self, BufRead, Read};

use crate::{error::Error, format::HEAD};

/// The first bytes, which tell the format.
pub fn read_head(reader: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD);
    reader.take(HEAD as u64).read_to_end(&mut head)?;
    Ok(head)
}

/// Reads to the end, where checksums are verified.
pub fn drain(reader: &mut dyn Read) -> Result<(), Error> {
    io::copy(reader, &mut io::sink())?;
    Ok(())
}

/// Unlike `read_exact`, it allocates only for the bytes that are really there.
pub fn exactly(reader: &mut dyn Read, size: u64) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    if reader.take(size).read_to_end(&mut bytes)? as u64 != size {
        return Err(Error::damaged("the archive ends early"));
    }
    Ok(bytes)
}

/// Returns whether anything follows the zeros.
pub fn skip_zeros(reader: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let ahead = reader.fill_buf()?;
        match ahead.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!ahead.is_empty()),
            zeros => reader.consume(zeros),
        }
    }
}

/// A reader that shows all that it reads to a function, such as a hasher's `update`.
pub struct Inspect<R, F>(pub R, pub F);

impl<R: Read, F: FnMut(&[u8])> Read for Inspect<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.0.read(buffer)?;
        self.1(&buffer[..read]);
        Ok(read)
    }
}
