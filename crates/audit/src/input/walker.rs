//! Opens one file or member by its format, and walks what it holds.

use std::{
    ffi::OsStr,
    fs::File,
    io::{self, Read, Seek},
    os::unix::ffi::OsStrExt,
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::Arc,
};

use loongsmith_archive::{
    ArRole, Bytes, Entry, EntryKind, Error, Format, HEAD, Inspect, Zip, ZipMember, drain, ends_as_zip,
    read_ar, read_head, read_rpm, read_stream,
};
use loongsmith_base::text;
use loongsmith_target::PackageFormat;

use crate::{
    input::{
        budget::Permit,
        error::ReadError,
        expected::{ExpectedKind, LFS_POINTER, is_damaged_binary},
        place::InputPlace,
        visit::{Item, Walk},
    },
    wheel::Wheel,
};

/// How much of a compressed file that holds no code is unpacked, in case its checksum shows that it did.
const MAX_VERIFIED: u64 = 64 << 20;
/// How much of a file of unknown size is read before it counts as a large one.
const MAX_SMALL: u64 = 16 << 20;
/// Every format of a script's payload has a NUL this near its start, unless a stored name is longer still.
const MAX_BEFORE_NUL: usize = 1024;

type Result<T = ()> = std::result::Result<T, Error>;

#[derive(Clone, Copy)]
pub struct Walker<'a, 'scope> {
    pub walk: &'scope Walk<'scope>,
    pub pool: &'a rayon::Scope<'scope>,
}

impl<'scope> Walker<'_, 'scope> {
    pub fn file(self, path: &Path, place: &InputPlace) -> Result {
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

    fn bytes(self, bytes: Bytes, place: &InputPlace) -> Result {
        match Format::of(&bytes, place.name()) {
            Format::Elf => self.elf(self.walk.budget.reserve(bytes.len() as u64), bytes, place),
            Format::ZipPrefix => self.script(&bytes, place),
            Format::Zip => self.zip(&bytes, place),
            Format::Ar => self.ar(&bytes, place),
            _ => self.stream(&mut &*bytes, Some(bytes.len() as u64), place),
        }
    }

    /// Reads as much of `reader` as its format needs, which may not be all.
    fn stream(self, reader: &mut dyn Read, mut size: Option<u64>, place: &InputPlace) -> Result {
        let head = read_head(reader)?;
        let mut whole = head.as_slice().chain(reader);
        match Format::of(&head, place.name()) {
            Format::Elf => {
                let mut start = Vec::new();
                if size.is_none()
                    && (whole.by_ref().take(MAX_SMALL).read_to_end(&mut start)? as u64) < MAX_SMALL
                {
                    size = Some(start.len() as u64);
                }
                let permit = self.walk.budget.reserve(size.unwrap_or(u64::MAX));
                self.elf(permit, place.meter.load(&mut start.as_slice().chain(whole), size)?, place)
            }
            Format::Zip | Format::ZipPrefix | Format::Ar => {
                let bytes = place.meter.load(&mut whole, size)?;
                let place = InputPlace { meter: place.meter.holding(&bytes), ..place.clone() };
                self.bytes(bytes, &place)
            }
            Format::Tar | Format::Cpio => {
                read_stream(&mut whole, place.name(), &place.meter, &mut self.entries(place))
            }
            Format::Rpm => {
                let architecture = read_rpm(&mut whole, &place.meter.nested()?, &mut self.entries(place))?;
                self.walk.visit(place, Item::Package(PackageFormat::Rpm, &architecture));
                Ok(())
            }
            Format::Compressed(codec) => {
                let place = place.inside(&place.meter.nested()?);
                let mut plain = codec.decode(whole, &place.meter)?;
                self.stream(&mut plain, None, &place)?;
                drain(&mut plain.take(MAX_VERIFIED))
            }
            other => self.other(other, &head, place),
        }
    }

    fn elf(self, permit: Permit<'scope>, bytes: Bytes, place: &InputPlace) -> Result {
        self.spawn(permit, place, move |walk, place| {
            walk.visit(place, Item::Elf(&bytes));
            Ok(())
        })
    }

    /// The visitor of an archive that can only be read in order.
    fn entries(self, place: &InputPlace) -> impl FnMut(Entry) -> Result {
        let mut index = 0;
        move |entry| {
            let member = place.member(index, entry.name, entry.meter);
            index += 1;
            match entry.kind {
                EntryKind::File(file) if !self.walk.excludes(&member) => {
                    let size = file.bytes_left();
                    let result = self.stream(file, Some(size), &member);
                    if file.has_failed() { result } else { self.report_member(&member, result) }
                }
                EntryKind::Unreadable(error) if !self.walk.excludes(&member) => {
                    self.report_member(&member, Err(error))
                }
                _ => Ok(()),
            }
        }
    }

    /// The archive with a Debian package's description and scripts.
    fn control(self, mut bytes: &[u8], place: &InputPlace, package: &InputPlace) -> Result {
        let mut others = self.entries(place);
        read_stream(&mut bytes, place.name(), &place.meter, &mut |entry| match entry.kind {
            EntryKind::File(file) if matches!(entry.name, b"control" | b"./control") => {
                let mut control = Vec::new();
                file.take(MAX_SMALL).read_to_end(&mut control)?;
                let control = text::lossy(&control);
                let mut fields = control.lines().filter_map(|line| line.split_once(':'));
                if let Some((_, name)) = fields.find(|(field, _)| field.eq_ignore_ascii_case("Architecture"))
                {
                    self.walk.visit(package, Item::Package(PackageFormat::Deb, name.trim()));
                }
                Ok(())
            }
            _ => others(entry),
        })
    }

    fn ar(self, bytes: &Bytes, place: &InputPlace) -> Result {
        let (mut index, archive) = (0, Arc::from(place.path.as_str()));
        read_ar(bytes, &place.meter, |member| {
            let mut inner = place.member(index, member.name, member.meter);
            index += 1;
            if self.walk.excludes(&inner) {
                return Ok(());
            }
            if member.role == ArRole::Object {
                inner.archive = Some(Arc::clone(&archive));
            }
            let result = match member.bytes {
                None => self.thin_member(member.name, place, &inner),
                Some(bytes) if member.role == ArRole::DebData => {
                    // People know a package's files by where they install, not by its wrapping.
                    inner.path.clone_from(&place.path);
                    read_stream(
                        &mut &*bytes,
                        &text::escaped(member.name),
                        &inner.meter,
                        &mut self.entries(&inner),
                    )
                }
                Some(bytes)
                    if member.role == ArRole::DebMetadata && member.name.starts_with(b"control.tar") =>
                {
                    self.control(&bytes, &inner, place)
                }
                Some(bytes) => self.bytes(bytes, &inner),
            };
            self.report_member(&inner, result)
        })
    }

    fn thin_member(self, name: &[u8], archive: &InputPlace, member: &InputPlace) -> Result {
        let Some(directory) = archive.disk.as_deref().and_then(Path::parent) else {
            return Err(Error::Unsupported("a thin archive that is itself packed".into()));
        };
        let path = directory.join(OsStr::from_bytes(name));
        if !path.metadata()?.is_file() {
            return Err(Error::damaged("a thin archive's member is not a plain file"));
        }
        self.file(&path, member)
    }

    fn zip(self, bytes: &Bytes, place: &InputPlace) -> Result {
        let Zip { mut members, directory_error } = Zip::open(bytes, &place.meter)?;
        members.retain(|member| member.size > 0 || !member.name.ends_with(b"/") || member.head().is_err());
        let names: Vec<_> = members.iter().map(|member| &*member.decoded_name).collect();
        let text_of = |name: &str| {
            let (member, mut bytes) =
                (members.iter().find(|member| member.decoded_name == name)?, Vec::new());
            // If it is damaged, that is reported when its turn comes.
            member.open().ok()?.take(Wheel::MAX_METADATA).read_to_end(&mut bytes).ok()?;
            text::strict(&bytes).ok().map(str::to_owned)
        };
        let wheel = Wheel::read(place.name(), &names, text_of).map(Arc::new);
        if let Some(wheel) = &wheel {
            self.walk.visit(place, Item::Wheel(wheel, &names));
        }
        for (index, member) in members.into_iter().enumerate() {
            let inner =
                InputPlace { wheel: wheel.clone(), ..place.member(index, &member.name, &member.meter) };
            if !self.walk.excludes(&inner) {
                self.report_member(&inner, self.zip_member(member, &inner))?;
            }
        }
        directory_error.map_or(Ok(()), Err)
    }

    fn zip_member(self, member: ZipMember, place: &InputPlace) -> Result {
        let head = member.head()?;
        match Format::of(&head, place.name()) {
            Format::Elf => self.spawn(self.walk.budget.reserve(member.size), place, move |walk, place| {
                let bytes = member.load()?;
                read_recorded(walk, &member, &mut &*bytes, place, |_| Ok(()))?;
                walk.visit(place, Item::Elf(&bytes));
                Ok(())
            }),
            // Only its checksum shows that it was not an ELF file before some damage.
            Format::Unknown => {
                let is_symlink = member.is_symlink;
                self.spawn(self.walk.budget.reserve(0), place, move |walk, place| {
                    read_recorded(walk, &member, &mut member.open()?, place, |_| Ok(()))
                })?;
                // A link holds the path of its target, whatever it is called.
                if is_symlink { Ok(()) } else { self.other(Format::Unknown, &head, place) }
            }
            _ => read_recorded(self.walk, &member, &mut member.open()?, place, |reader| {
                self.stream(reader, Some(member.size), place)
            }),
        }
    }

    /// A script may carry an archive or a program after its text, as makeself and conda installers do.
    fn script(self, bytes: &Bytes, place: &InputPlace) -> Result {
        let Some(nul) = memchr::memchr(0, bytes) else { return self.other(Format::Unknown, bytes, place) };
        match (payload(bytes, nul), ends_as_zip(bytes)) {
            // A zip's offsets may count from the start of the script.
            (None | Some((Format::Zip, _)), true) => self.zip(bytes, place),
            (Some((_, payload)), _) => {
                self.bytes(payload, &place.member(0, b"(payload)", &place.meter.nested()?))
            }
            (None, false) => {
                self.walk.visit(place, Item::ScriptData(bytes.len() - nul));
                self.other(Format::Unknown, bytes, place)
            }
        }
    }

    /// A file that is neither ELF nor an archive that can be opened.
    fn other(self, format: Format, head: &[u8], place: &InputPlace) -> Result {
        let head = &head[..head.len().min(HEAD)];
        let expects_code =
            place.archive.is_some() || ExpectedKind::of(place.name()) == Some(ExpectedKind::Code);
        match format {
            Format::Unsupported(what) => return Err(Error::Unsupported(what.to_owned())),
            Format::Unknown if is_damaged_binary(head, place.name()) => {
                return Err(Error::damaged(match head {
                    [] => "the file is empty",
                    _ if head.starts_with(LFS_POINTER) => "it is a Git LFS pointer, not the file",
                    _ => "it does not start as a file of its kind does",
                }));
            }
            Format::Bitcode if expects_code => self.walk.visit(place, Item::Bitcode),
            Format::OtherSystem(format) if expects_code => self.walk.visit(place, Item::OtherSystem(format)),
            _ => {}
        }
        Ok(())
    }

    /// Keeps a member's error from hiding the members after it.
    fn report_member(self, place: &InputPlace, result: Result) -> Result {
        if result.as_ref().is_err_and(Error::ends_file) {
            return result;
        }
        self.walk.report(place, result);
        Ok(())
    }

    fn spawn(
        self,
        permit: Permit<'scope>,
        place: &InputPlace,
        job: impl FnOnce(&Walk, &InputPlace) -> Result + Send + 'scope,
    ) -> Result {
        let (walk, place) = (self.walk, place.clone());
        self.pool.spawn(move |_| {
            match catch_unwind(AssertUnwindSafe(|| job(walk, &place))) {
                Ok(result) => walk.report(&place, result),
                Err(_) => walk.visit(&place, Item::Unreadable(ReadError::Bug)),
            }
            drop(permit);
        });
        Ok(())
    }
}

/// Lets `consume` read a zip's member, and reads the rest. One that a wheel's `RECORD` lists is hashed on the way.
fn read_recorded(
    walk: &Walk,
    member: &ZipMember,
    content: &mut dyn Read,
    place: &InputPlace,
    consume: impl FnOnce(&mut dyn Read) -> Result,
) -> Result {
    let recorded = place.wheel.as_ref().and_then(|wheel| wheel.recorded(&member.decoded_name));
    let mut hasher = recorded.and_then(|recorded| recorded.hasher());
    let mut content = Inspect(content, |bytes: &[u8]| {
        if let Some(hasher) = &mut hasher {
            hasher.update(bytes);
        }
    });
    consume(&mut content)?;
    drain(&mut content)?;
    if let (Some(recorded), Some(hasher)) = (recorded, hasher) {
        walk.visit(place, Item::WheelMember { recorded, size: member.size, digest: &hasher.finish() });
    }
    Ok(())
}

/// What starts on one of the lines just before the first NUL, if its format is known.
fn payload(bytes: &Bytes, nul: usize) -> Option<(Format, Bytes)> {
    let from = nul.saturating_sub(MAX_BEFORE_NUL);
    memchr::memchr_iter(b'\n', &bytes[from..nul]).find_map(|at| {
        let start = from + at + 1;
        let rest = bytes.part(start as u64, (bytes.len() - start) as u64)?;
        let format = Format::of(&rest, "");
        (!matches!(format, Format::Unknown | Format::Inert | Format::ZipPrefix)).then_some((format, rest))
    })
}
