//! Reads an archive of any format.

use std::{
    fs::File,
    io::{self, BufReader, Cursor, Read},
    path::Path,
};

use crate::{
    ar::{ArRole, read_ar},
    bytes::Bytes,
    cpio::read_cpio,
    entry::Visitor,
    error::Error,
    format::Format,
    meter::Meter,
    rpm::read_rpm,
    stream::{read_head, skip_zeros},
    tar::read_tar,
    zip::Zip,
};

/// Visits each entry of the archive at `path`, within the default limits. Archives inside it are not opened.
///
/// `name` is what people call the file. It tells only an empty tar and `.lzma` data, which have no magic number.
pub fn read<E: From<Error>>(path: &Path, name: &str, visit: Visitor<E>) -> Result<(), E> {
    let mut file = File::open(path).map_err(Error::from)?;
    let head = read_head(&mut file).map_err(Error::from)?;
    match Format::of(&head, name) {
        format @ (Format::Zip | Format::Ar) if path.is_file() => {
            read_bytes(&Bytes::map(&file).map_err(Error::from)?, format, &Meter::default(), visit)
        }
        _ => read_stream(&mut head.as_slice().chain(BufReader::new(file)), name, &Meter::default(), visit),
    }
}

/// Like [`read`], for any stream, which is read to its end.
pub fn read_stream<E: From<Error>>(
    reader: &mut dyn Read,
    name: &str,
    meter: &Meter,
    visit: Visitor<E>,
) -> Result<(), E> {
    let head = read_head(reader).map_err(Error::from)?;
    let mut whole = head.as_slice().chain(reader);
    match Format::of(&head, name) {
        Format::Compressed(codec) => {
            let meter = meter.nested()?;
            read_stream(&mut codec.decode(whole, &meter)?, name, &meter, visit)
        }
        Format::Tar => read_tar(&mut whole, &meter.nested()?, visit),
        Format::Rpm => read_rpm(&mut whole, &meter.nested()?, visit).map(drop),
        Format::Cpio => {
            let (mut reader, meter) = (BufReader::new(whole), meter.nested()?);
            read_cpio(&mut reader, &meter, &[], visit)?;
            // An initramfs is often several archives in a row.
            if skip_zeros(&mut reader).map_err(Error::from)? {
                read_stream(&mut reader, "", &meter, visit)?;
            }
            Ok(())
        }
        format @ (Format::Zip | Format::Ar) => {
            let bytes = meter.load(&mut whole, None)?;
            read_bytes(&bytes, format, &meter.holding(&bytes), visit)
        }
        Format::Unsupported(what) => Err(Error::Unsupported(what.to_owned()).into()),
        _ if head.is_empty() => Err(Error::damaged("the file is empty").into()),
        _ => Err(Error::NotAnArchive.into()),
    }
}

fn read_bytes<E: From<Error>>(
    bytes: &Bytes,
    format: Format,
    meter: &Meter,
    visit: Visitor<E>,
) -> Result<(), E> {
    if format == Format::Zip {
        return Zip::open(bytes, meter)?.visit(visit);
    }
    read_ar(bytes, meter, |member| {
        let (name, mut bytes) =
            (String::from_utf8_lossy(member.name), member.bytes.as_deref().unwrap_or_default());
        match member.role {
            ArRole::DebData => read_stream(&mut bytes, &name, member.meter, visit),
            ArRole::DebMetadata if name.starts_with("control.tar") => {
                read_stream(&mut bytes, &name, member.meter, &mut |_| Ok(()))
            }
            ArRole::DebMetadata => Ok(()),
            ArRole::Object => Err(Error::NotAnArchive.into()),
        }
    })
}

/// The stream's contents, decompressed if they are compressed, and whether they were.
pub fn decompress<'a>(mut reader: impl Read + 'a) -> io::Result<(Box<dyn Read + 'a>, bool)> {
    let head = read_head(&mut reader)?;
    let format = Format::of(&head, "");
    let whole = Cursor::new(head).chain(reader);
    Ok(match format {
        Format::Compressed(codec) => (Box::new(codec.decode(whole, &Meter::default())?), true),
        _ => (Box::new(whole), false),
    })
}
