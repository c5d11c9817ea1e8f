//! The passwords and tokens that a port is given, which no log, message or release may repeat.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    path::Path,
};

use loongsmith_archive::{EntryKind, Meter, decompress, read_stream};
use loongsmith_base::{
    Result, files,
    redact::{self, Secrets},
};
use loongsmith_recipe::{Name, Port};

/// A shorter value would be found in any text.
const MIN_SECRET_LEN: usize = 4;
/// How much of one file in an archive is searched.
const MAX_MEMBER_SIZE: u64 = 1 << 30;
/// A longer line of a log is cleaned in pieces.
const MAX_LINE_LENGTH: u64 = 16 << 20;

/// Those in the URLs of the recipe and of the options, and the values of options that are named like secrets.
pub fn of_port<'a>(port: &Port, values: impl Iterator<Item = (&'a Name, &'a String)>) -> Secrets {
    let mut secrets = Secrets::default();
    secrets.add_urls(&port.document.text);
    for (name, given) in values {
        let Some(option) = port.recipe.options.get(name).map(toml::Spanned::get_ref) else { continue };
        let is_secret = option.choices.is_empty()
            && (redact::is_secret_name(name) || option.env.as_deref().is_some_and(redact::is_secret_name));
        for value in [given, &option.default.0] {
            secrets.add_location(value);
            let is_plain = value.len() < MIN_SECRET_LEN
                || ["true", "false", "none"].contains(&&**value)
                || (*value == option.default.0 && redact::is_placeholder(value));
            if is_secret && !is_plain {
                secrets.add(value);
            }
        }
    }
    secrets
}

/// Copies a tool's output line by line, so that the copy holds no secret at any moment.
pub fn copy_hiding(secrets: &Secrets, from: impl Read, mut to: impl Write) -> io::Result<()> {
    let (mut reader, mut line) = (BufReader::new(from), Vec::new());
    while (&mut reader).take(MAX_LINE_LENGTH).read_until(b'\n', &mut line)? > 0 {
        let text = String::from_utf8_lossy(&line);
        let shown = redact::text(&secrets.hide(&text));
        to.write_all(if shown == text { &line } else { shown.as_bytes() })?;
        line.clear();
    }
    to.flush()
}

/// For a log that a machine wrote.
pub fn hide_in_log(secrets: &Secrets, log: &Path) -> Result<()> {
    let copy = log.with_file_name(format!("{}log", files::PARTIAL));
    copy_hiding(secrets, fs_err::File::open(log)?, io::BufWriter::new(fs_err::File::create(&copy)?))?;
    Ok(fs_err::rename(copy, log)?)
}

/// The path from `dir` of the first file below it that holds one of the secrets, compressed or not.
pub fn find_secret(secrets: &Secrets, dir: &Path) -> Result<Option<String>> {
    if secrets.is_empty() {
        return Ok(None);
    }
    for entry in walkdir::WalkDir::new(dir).sort_by_file_name() {
        let entry = entry.map_err(io::Error::from)?;
        if entry.file_type().is_file() && holds(secrets, &fs_err::read(entry.path())?, &Meter::default()) {
            return Ok(Some(entry.path().strip_prefix(dir).unwrap_or(entry.path()).display().to_string()));
        }
    }
    Ok(None)
}

/// Most files are no archives, and the audit refuses an output that is a damaged one. So errors only end the search.
fn holds(secrets: &Secrets, bytes: &[u8], meter: &Meter) -> bool {
    let contents = |reader: &mut dyn Read| {
        let mut bytes = Vec::new();
        let _ = reader.take(MAX_MEMBER_SIZE).read_to_end(&mut bytes);
        bytes
    };
    let mut is_found = secrets.is_any_in(bytes);
    if let Ok((mut reader, true)) = decompress(bytes) {
        is_found |= secrets.is_any_in(&contents(&mut reader));
    }
    let _ = read_stream::<loongsmith_archive::Error>(&mut &*bytes, "", meter, &mut |entry| {
        if let EntryKind::File(reader) = entry.kind {
            is_found = is_found || holds(secrets, &contents(reader), entry.meter);
        }
        Ok(())
    });
    is_found
}
