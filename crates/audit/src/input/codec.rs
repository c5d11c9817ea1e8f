//! Decompressors.

use std::{
    io::{self, BufReader, Read},
    sync::Arc,
};

use liblzma::{bufread::XzDecoder, stream};

use super::{Place, ReadError, place::Metered};

/// The most that a stream may ask for as its dictionary. `xz -9` takes 64 MiB, and `zstd --long=30` all of it.
pub const WINDOW_LOG: u32 = 30;

/// Whether a decoder refused a stream for its dictionary. The `zstd` crate keeps only the words of its errors.
pub fn wants_too_much_memory(error: &io::Error) -> bool {
    error.get_ref().is_some_and(|inner| {
        inner.downcast_ref() == Some(&stream::Error::MemLimit)
            || inner.to_string().contains("too much memory")
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Codec {
    Deflate,
    Gzip,
    Bzip2,
    Xz,
    Lzma,
    Zstd,
}

impl Codec {
    /// Decodes all of `packed`, which may be several streams in a row, within the limits of `place`.
    pub fn decode<'a>(self, packed: impl Read + 'a, place: &Place) -> Result<impl Read + 'a, ReadError> {
        let packed = BufReader::with_capacity(32 << 10, packed);
        let inner: Box<dyn Read> = match self {
            Self::Deflate => Box::new(flate2::bufread::DeflateDecoder::new(packed)),
            Self::Gzip => Box::new(GzipMembers(Some(flate2::bufread::GzDecoder::new(packed)))),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Xz | Self::Lzma => {
                let state = match self {
                    Self::Xz => stream::Stream::new_stream_decoder(1 << WINDOW_LOG, stream::CONCATENATED),
                    _ => stream::Stream::new_lzma_decoder(1 << WINDOW_LOG),
                };
                Box::new(XzDecoder::new_stream(packed, state.map_err(ReadError::damaged)?))
            }
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                decoder.window_log_max(WINDOW_LOG)?;
                Box::new(decoder)
            }
        };
        Ok(Metered { inner, meter: Arc::clone(&place.meter) })
    }
}

/// Like flate2's `MultiGzDecoder`, but it takes the zeros that `bsdtar` and tape blocking leave after the last member.
struct GzipMembers<R>(Option<flate2::bufread::GzDecoder<R>>);

impl<R: io::BufRead> Read for GzipMembers<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let read = member.read(buffer)?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let more = skip_zeros(member.get_mut())?;
            self.0 =
                self.0.take().filter(|_| more).map(|done| flate2::bufread::GzDecoder::new(done.into_inner()));
        }
        Ok(0)
    }
}

/// Returns whether anything follows the zeros.
pub fn skip_zeros(reader: &mut impl io::BufRead) -> io::Result<bool> {
    loop {
        let ahead = reader.fill_buf()?;
        match ahead.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!ahead.is_empty()),
            zeros => reader.consume(zeros),
        }
    }
}
