//! Source archives, which are read into memory and never unpacked.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read},
    path::Path,
};

use super::{Content, File, Language, MOST_FILE, Tree, VERSION_CONTROL, dir};
use crate::Options;

const MOST_SOURCE: u64 = 4 << 30;
const MOST_UNPACKED: u64 = 16 << 30;
const MOST_MEMBERS: usize = 2_000_000;
const XZ_MEMORY: u64 = 1 << 30;

impl Tree {
    pub(super) fn unpack(&mut self, path: &Path, options: &Options) -> io::Result<()> {
        let mut packed = BufReader::with_capacity(1 << 16, fs::File::open(path)?);
        let (mut held, mut members) = (0, 0);
        let mut add = |name: &str, reader: &mut dyn Read| {
            members += 1;
            held += self.add_member(name, reader, options)?;
            if held > MOST_SOURCE || members > MOST_MEMBERS {
                return Err(io::Error::other(
                    "it has more than 4 GiB of source or 2 million files; unpack it first",
                ));
            }
            Ok(())
        };
        let plain: Box<dyn Read> = match packed.fill_buf()? {
            [b'P', b'K', ..] => {
                let mut zip = zip::ZipArchive::new(packed)?;
                for index in 0..zip.len() {
                    let mut member = zip.by_index(index)?;
                    if member.is_file() {
                        add(&member.name().replace('\\', "/"), &mut member)?;
                    }
                }
                self.drop_top_folder();
                return Ok(());
            }
            [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(packed)),
            [b'B', b'Z', b'h', ..] => Box::new(bzip2::bufread::MultiBzDecoder::new(packed)),
            [0xfd, b'7', b'z', ..] => {
                let state =
                    liblzma::stream::Stream::new_stream_decoder(XZ_MEMORY, liblzma::stream::CONCATENATED)?;
                Box::new(liblzma::bufread::XzDecoder::new_stream(packed, state))
            }
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(packed)?),
            _ => Box::new(packed),
        };
        let mut tar = tar::Archive::new(plain.take(MOST_UNPACKED));
        for (index, entry) in tar.entries()?.enumerate() {
            let mut entry = entry.map_err(|error| match index {
                0 => {
                    io::Error::other("it is no tar or zip archive, and its name is not that of a source file")
                }
                _ => error,
            })?;
            if entry.header().entry_type().is_file() {
                let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                add(&name, &mut entry)?;
            }
        }
        // The `tar` crate takes a cut between two members for the end.
        tar.into_inner()
            .read_exact(&mut [0; 512])
            .map_err(|_| io::Error::other("the archive is cut short, or unpacks to more than 16 GiB"))?;
        self.drop_top_folder();
        Ok(())
    }

    /// Returns the number of bytes that it keeps.
    fn add_member(&mut self, name: &str, reader: &mut dyn Read, options: &Options) -> io::Result<u64> {
        let parts: Vec<_> = name.split('/').filter(|part| !["", "."].contains(part)).collect();
        let path = parts.join("/");
        if parts.iter().any(|part| VERSION_CONTROL.contains(part) || part.starts_with("._"))
            || self.leaves_out(&path, options)
        {
            return Ok(0);
        }
        let mut bytes = Vec::new();
        reader.take(64).read_to_end(&mut bytes)?;
        let Some(language) = Language::of(&path, || bytes.clone()) else {
            self.note_other(path);
            return Ok(0);
        };
        reader.take(MOST_FILE).read_to_end(&mut bytes)?;
        let size = bytes.len() as u64;
        self.files.push(File { path, language, content: Content::Memory(bytes) });
        Ok(size)
    }

    /// A name such as `demo-1.0-x86_64/` says nothing about the files, and is no part of a patch's paths.
    fn drop_top_folder(&mut self) {
        let Some((top, _)) = self.files.first().and_then(|file| dir(&file.path).split_once('/')) else {
            return;
        };
        let top = format!("{top}/");
        let paths =
            || self.files.iter().map(|file| &file.path).chain(self.unread.iter().map(|(path, _)| path));
        if paths().all(|path| path.starts_with(&top)) {
            self.files.iter_mut().for_each(|file| file.path.replace_range(..top.len(), ""));
            self.unread.iter_mut().for_each(|(path, _)| path.replace_range(..top.len(), ""));
            self.prefix += &top;
        }
    }
}
