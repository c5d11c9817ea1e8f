//! A log's lines, without what terminals and locales add.

use std::io::{self, BufRead, BufReader, Read};

/// A longer line comes in pieces.
const MAX_LINE_BYTES: u64 = 64 << 10;
const ESCAPE: u8 = 0x1b;

pub struct Reader<'a> {
    log: BufReader<Box<dyn Read + 'a>>,
    raw: Vec<u8>,
    in_line: bool,
    /// Of the present line, from 1.
    pub number: u64,
    /// Every quotation mark in it is `'`.
    pub text: Vec<u8>,
    /// The last line before it that is not blank.
    pub before: Vec<u8>,
}

impl<'a> Reader<'a> {
    pub fn new(log: impl Read + 'a) -> io::Result<Self> {
        let (log, _) = loongsmith_archive::decompress(log)?;
        let log: Box<dyn Read> = Box::new(loongsmith_base::text::lenient_reader(log));
        let log = BufReader::with_capacity(1 << 16, log);
        Ok(Self { log, raw: Vec::new(), in_line: false, number: 0, text: Vec::new(), before: Vec::new() })
    }

    /// Says whether there was another line.
    pub fn advance(&mut self) -> io::Result<bool> {
        if !self.text.trim_ascii().is_empty() {
            std::mem::swap(&mut self.text, &mut self.before);
        }
        self.raw.clear();
        if self.log.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut self.raw)? == 0 {
            return Ok(false);
        }
        self.number += u64::from(!self.in_line);
        self.in_line = !self.raw.ends_with(b"\n");
        self.text.clear();
        clean(self.raw.trim_ascii_end(), &mut self.text);
        Ok(true)
    }
}

fn clean(mut raw: &[u8], text: &mut Vec<u8>) {
    let is_special = |byte: &u8| matches!(*byte, b'\r' | ESCAPE | b'"' | b'`' | 0xe2);
    while let Some(at) = raw.iter().position(is_special) {
        text.extend(&raw[..at]);
        let past = |rest: &[u8], is_end: fn(&u8) -> bool| {
            rest.iter().position(is_end).map_or(rest.len(), |at| at + 1)
        };
        let (replacement, rest): (&[u8], _) = match &raw[at..] {
            // Colours, and the links that GCC puts around its options.
            [ESCAPE, b'[', rest @ ..] => (b"", &rest[past(rest, |byte| (b'@'..=b'~').contains(byte))..]),
            [ESCAPE, b']', rest @ ..] => {
                let rest = &rest[past(rest, |byte| [7, ESCAPE].contains(byte))..];
                (b"", rest.strip_prefix(b"\\").unwrap_or(rest))
            }
            [ESCAPE, b'(', _, rest @ ..] => (b"", rest),
            [b'"' | b'`', rest @ ..] | [0xe2, 0x80, 0x98 | 0x99 | 0x9c | 0x9d, rest @ ..] => (b"'", rest),
            [b'\r', rest @ ..] => (b" ", rest),
            [0xe2, rest @ ..] => (b"\xe2", rest),
            other => (b"", &other[1..]),
        };
        text.extend(replacement);
        raw = rest;
    }
    text.extend(raw);
}
