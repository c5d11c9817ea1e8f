//! Decompressors.

use std::io::{self, BufReader, Read};

use liblzma::{bufread::XzDecoder, stream};

use crate::{
    error::{Error, MAX_WINDOW_LOG},
    format::Codec,
    meter::{Meter, Metered},
    stream::skip_zeros,
};

impl Codec {
    /// Decodes all of `packed`, which may be several streams in a row, within the limits of `meter`.
    pub fn decode<'a, R: Read + 'a>(self, packed: R, meter: &Meter) -> Result<impl Read + use<'a, R>, Error> {
        let packed = BufReader::with_capacity(32 << 10, packed);
        let inner: Box<dyn Read + 'a> = match self {
            Self::Deflate => Box::new(flate2::bufread::DeflateDecoder::new(packed)),
            Self::Gzip => Box::new(GzipMembers(Some(flate2::bufread::GzDecoder::new(packed)))),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            Self::Xz | Self::Lzma => {
                let state = match self {
                    Self::Xz => stream::Stream::new_stream_decoder(1 << MAX_WINDOW_LOG, stream::CONCATENATED),
                    _ => stream::Stream::new_lzma_decoder(1 << MAX_WINDOW_LOG),
                };
                Box::new(XzDecoder::new_stream(packed, state.map_err(Error::damaged)?))
            }
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(packed)?;
                decoder.window_log_max(MAX_WINDOW_LOG)?;
                Box::new(decoder)
            }
        };
        Ok(Metered(inner, meter.clone()))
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
            if !skip_zeros(member.get_mut())? {
                self.0 = None;
            }
            self.0 = self.0.take().map(|done| flate2::bufread::GzDecoder::new(done.into_inner()));
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dictionary_past_the_limit_is_not_taken_for_damage() {
        // A frame header that asks for a window of 2 GiB.
        let frame = b"\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00";
        let error = crate::stream::drain(&mut Codec::Zstd.decode(&frame[..], &Meter::default()).unwrap());
        assert!(matches!(error, Err(Error::TooLarge(_))), "{error:?}");
    }
}
