//! Bytes as text. The project's own formats are strict UTF-8; logs and what other programs print are read leniently.

use std::{borrow::Cow, io::Read};

/// For text that need not be UTF-8, such as source code and patches.
pub fn strip_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// UTF-8, with or without a byte order mark. The error is the first line that is something else.
pub fn strict(bytes: &[u8]) -> Result<&str, usize> {
    let bytes = strip_bom(bytes);
    str::from_utf8(bytes).map_err(|error| bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count())
}

/// UTF-8, or UTF-16 after a byte order mark. Other bytes become U+FFFD.
pub fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// Like [`lossy`], for a stream. Bytes that are not UTF-8 pass unchanged.
pub fn lenient_reader(reader: impl Read) -> impl Read {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(reader)
}

/// A file's name. A byte that is not UTF-8 is written as `\xb2`, so that names in GBK stay apart.
pub fn escaped(name: &[u8]) -> String {
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

/// The inverse of [`escaped`].
pub fn unescaped(text: &str) -> Vec<u8> {
    let mut parts = text.split("\\x");
    let mut bytes = Vec::from(parts.next().unwrap_or_default());
    for part in parts {
        match part.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte @ 0x80..) => bytes.extend([byte].into_iter().chain(part.bytes().skip(2))),
            _ => bytes.extend("\\x".bytes().chain(part.bytes())),
        }
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_lenient_readers_take_utf_16() {
        let text = "\u{feff}型号\r\n";
        let little: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<_> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), &little, &big] {
            assert_eq!(lossy(bytes), "型号\r\n");
            assert_eq!(std::io::read_to_string(lenient_reader(bytes)).unwrap(), "型号\r\n");
        }
        assert_eq!(strict(text.as_bytes()), Ok("型号\r\n"));
        assert_eq!([strict(&little), strict(&big), strict(b"a\n\xb2\xe2")], [Err(1), Err(1), Err(2)]);
    }

    #[test]
    fn a_name_survives_escaping() {
        assert_eq!(escaped(b"\xb2\xe2 \\x41.c"), r"\xb2\xe2 \x41.c");
        assert_eq!(unescaped(r"\xb2\xe2 \x41.c"), b"\xb2\xe2 \\x41.c");
    }
}
