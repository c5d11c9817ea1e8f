//! Takes one file or member, and does what its format calls for.

use std::{
    fs::File,
    io::{self, Read, Seek},
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
};

use super::{
    Place, ReadError, Shared,
    budget::Permit,
    bytes::Bytes,
    format::{self, Format, HEAD, Promise},
};
use crate::{examine::examine, rules};

/// How much of a compressed file that holds no code is unpacked, in case its checksum shows that it did.
const MAX_VERIFIED: u64 = 64 << 20;
/// How much of a file of unknown size is read before it counts as a large one.
const SMALL: u64 = 16 << 20;

#[derive(Clone, Copy)]
pub(super) struct Walker<'a, 'scope> {
    pub shared: &'scope Shared<'scope>,
    pub pool: &'a rayon::Scope<'scope>,
}

impl<'scope> Walker<'_, 'scope> {
    pub fn file(self, path: &Path, place: &Place) -> Result<(), ReadError> {
        let mut file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return self.stream(&mut file, None, place);
        }
        let head = read_head(&mut file)?;
        match Format::of(&head, place.name()) {
            Format::Elf | Format::Zip | Format::ZipPrefix | Format::Ar => {
                self.bytes(Bytes::map(&file)?, place)
            }
            _ => {
                file.rewind()?;
                self.stream(&mut io::BufReader::new(file), None, place)
            }
        }
    }

    pub fn bytes(self, bytes: Bytes, place: &Place) -> Result<(), ReadError> {
        match Format::of(&bytes, place.name()) {
            Format::Elf => {
                let permit = self.shared.budget.reserve(bytes.len() as u64);
                self.spawn(permit, place, move |shared, place| shared.examine(&bytes, place));
                Ok(())
            }
            Format::ZipPrefix => self.script(&bytes, place),
            Format::Zip => self.zip(&bytes, place),
            Format::Ar => self.ar(&bytes, place),
            _ => self.stream(&mut &*bytes, Some(bytes.len() as u64), place),
        }
    }

    /// Reads as much of `reader` as its format needs, which may not be all.
    pub fn stream(self, reader: &mut dyn Read, size: Option<u64>, place: &Place) -> Result<(), ReadError> {
        let head = read_head(reader)?;
        let mut whole = head.as_slice().chain(reader);
        match Format::of(&head, place.name()) {
            Format::Elf => {
                let mut start = Vec::new();
                if size.is_none() {
                    whole.by_ref().take(SMALL).read_to_end(&mut start)?;
                }
                let size = size.or(Some(start.len() as u64).filter(|&read| read < SMALL));
                let permit = self.shared.budget.reserve(size.unwrap_or(u64::MAX));
                let bytes = load(start, &mut whole, size, place)?;
                self.spawn(permit, place, move |shared, place| shared.examine(&bytes, place));
                Ok(())
            }
            Format::Zip | Format::ZipPrefix | Format::Ar => {
                let bytes = load(Vec::new(), &mut whole, size, place)?;
                let place = Place { held: place.held + bytes.len() as u64, ..place.clone() };
                self.bytes(bytes, &place)
            }
            Format::Tar => self.tar(&mut whole, &place.opened()?),
            Format::Cpio => self.cpio(&mut whole, &place.opened()?, None),
            Format::Rpm => self.rpm(&mut whole, &place.opened()?),
            Format::Compressed(codec) => {
                let place = place.opened()?;
                let mut plain = codec.decode(whole, &place)?;
                self.stream(&mut plain, None, &place)?;
                drain(&mut plain.take(MAX_VERIFIED)).map(drop)
            }
            other => self.other(other, &head, place),
        }
    }

    /// A file that is neither ELF nor a container that can be opened.
    pub fn other(self, format: Format, head: &[u8], place: &Place) -> Result<(), ReadError> {
        let head = &head[..head.len().min(HEAD)];
        let stands_for_code = place.archive.is_some() || Promise::of(place.name()) == Some(Promise::Code);
        match format {
            Format::Closed(what) => return Err(ReadError::Unsupported(what.to_owned())),
            Format::Unknown if format::is_damaged_binary(head, place.name()) => {
                return Err(ReadError::damaged(match head {
                    [] => "the file is empty",
                    _ if head.starts_with(format::LFS_POINTER) => "it is a Git LFS pointer, not the file",
                    _ => "it does not start as a file of its kind does",
                }));
            }
            Format::Bitcode if stands_for_code => {
                self.shared.report(place, rules::not_compiled::report_bitcode)
            }
            Format::OtherSystem(format) if stands_for_code => {
                self.shared.report(place, |file| rules::foreign::report_format(file, format));
            }
            _ => {}
        }
        Ok(())
    }

    /// One member of a container that can only be read in order. Damage inside the member is its own; damage to the
    /// container is returned, since nothing after it can be found.
    pub fn streamed_member(self, reader: &mut dyn Read, size: u64, place: &Place) -> Result<(), ReadError> {
        place.meter.expect(size)?;
        let mut member = Member { reader, left: size, failure: None };
        if !self.shared.excludes(&place.path) {
            let result = self.stream(&mut member, Some(size), place);
            if member.failure.is_none() {
                self.settle(place, result)?;
            }
        }
        match member.failure.take().map_or_else(|| drain(&mut member), Err) {
            Err(ReadError::Damaged(why)) => Err(ReadError::Damaged(format!("{why}, in `{}`", place.name()))),
            other => other.map(drop),
        }
    }

    /// Keeps a member's error from hiding the members after it.
    pub fn settle(self, place: &Place, result: Result<(), ReadError>) -> Result<(), ReadError> {
        match result {
            Err(error) if error.ends_file() => return Err(error),
            result => self.shared.report_error(place, result),
        }
        Ok(())
    }

    pub fn spawn(
        self,
        permit: Permit<'scope>,
        place: &Place,
        job: impl FnOnce(&Shared, &Place) -> Result<(), ReadError> + Send + 'scope,
    ) {
        let (shared, place) = (self.shared, place.clone());
        self.pool.spawn(move |_| {
            let result = catch_unwind(AssertUnwindSafe(|| job(shared, &place)));
            shared.report_error(&place, result.unwrap_or(Err(ReadError::Bug)));
            drop(permit);
        });
    }
}

impl Shared<'_> {
    pub(super) fn examine(&self, bytes: &[u8], place: &Place) -> Result<(), ReadError> {
        let examined = examine(bytes, place, self.options)?;
        self.record(|found| found.files.push(examined));
        Ok(())
    }
}

/// Exactly `left` bytes of a container's stream. It remembers a failure, which some decompressors would not repeat.
struct Member<'a> {
    reader: &'a mut dyn Read,
    left: u64,
    failure: Option<ReadError>,
}

impl Read for Member<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let failure = match self.reader.take(self.left).read(buffer) {
            Ok(0) if self.left > 0 && !buffer.is_empty() => ReadError::damaged("the archive ends early"),
            Ok(read) => {
                self.left -= read as u64;
                return Ok(read);
            }
            Err(error) => error.into(),
        };
        Err(self.failure.insert(failure).clone().into())
    }
}

pub fn read_head(reader: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::with_capacity(HEAD);
    reader.take(HEAD as u64).read_to_end(&mut head)?;
    Ok(head)
}

/// Reads to the end, where checksums are verified, and returns how far that was.
pub fn drain(reader: &mut dyn Read) -> Result<u64, ReadError> {
    Ok(io::copy(reader, &mut io::sink())?)
}

/// Reads the rest of a file into memory, after its `start`.
pub fn load(
    mut start: Vec<u8>,
    rest: &mut dyn Read,
    size: Option<u64>,
    place: &Place,
) -> Result<Bytes, ReadError> {
    let size = size.unwrap_or(0);
    let room = place.room(size)?;
    let missing = usize::try_from(size).unwrap_or(usize::MAX).saturating_sub(start.len());
    start.try_reserve_exact(missing).map_err(|error| ReadError::System(error.to_string()))?;
    rest.take(room.saturating_add(1)).read_to_end(&mut start)?;
    place.room(start.len() as u64)?;
    Ok(Bytes::new(start))
}
