//! A log's lines, without what terminals and locales add.

use std::io::{self, BufRead, BufReader, Read};

use crate::explain::chinese;

/// A longer line comes in pieces.
const MAX_LINE_BYTES: usize = 64 << 10;
const ESCAPE: u8 = 0x1b;

pub struct Reader<'a> {
    log: BufReader<Box<dyn Read + 'a>>,
    raw: Vec<u8>,
    /// What ended the last piece. Nothing within a long line.
    end: Option<u8>,
    /// Of the present line, from 1.
    pub number: u64,
    /// As a terminal shows it.
    pub shown: Vec<u8>,
    /// In English, and every quotation mark in it is `'`.
    pub text: Vec<u8>,
    /// The last line before it that is not blank.
    pub before: Vec<u8>,
    /// Why the rest of the log could not be read.
    pub damage: Option<io::Error>,
}

impl<'a> Reader<'a> {
    pub fn new(log: impl Read + 'a) -> io::Result<Self> {
        let (log, _) = loongsmith_archive::decompress(log)?;
        let log: Box<dyn Read> = Box::new(loongsmith_base::text::lenient_reader(log));
        let [raw, shown, text, before] = Default::default();
        let log = BufReader::with_capacity(1 << 16, log);
        Ok(Self { log, raw, end: Some(b'\n'), number: 0, shown, text, before, damage: None })
    }

    /// Says whether there was another line.
    pub fn advance(&mut self) -> bool {
        if !self.text.trim_ascii().is_empty() {
            std::mem::swap(&mut self.text, &mut self.before);
        }
        let earlier_end = loop {
            let earlier_end = self.end;
            self.read_piece();
            match (self.raw.is_empty(), earlier_end, self.end) {
                (true, _, None) => return false,
                // The rest of a CRLF, or of the CR CR LF that a terminal makes of one.
                (true, Some(b'\r'), _) => {}
                _ => break earlier_end,
            }
        };
        self.number += u64::from(earlier_end.is_some());
        without_escapes(self.raw.trim_ascii_end(), &mut self.shown);
        with_plain_quotes(&self.shown, &mut self.text);
        chinese::translate(&mut self.text);
        true
    }

    fn read_piece(&mut self) {
        self.raw.clear();
        self.end = None;
        while self.end.is_none() && self.damage.is_none() && self.raw.len() < MAX_LINE_BYTES {
            match self.log.fill_buf() {
                Ok([]) => break,
                Ok(ready) => {
                    let length = memchr::memchr2(b'\n', b'\r', ready).unwrap_or(ready.len());
                    self.raw.extend(&ready[..length]);
                    self.end = ready.get(length).copied();
                    self.log.consume(length + usize::from(self.end.is_some()));
                }
                Err(error) => self.damage = Some(error),
            }
        }
    }
}

fn without_escapes(mut raw: &[u8], shown: &mut Vec<u8>) {
    let past =
        |rest: &[u8], is_end: fn(&u8) -> bool| rest.iter().position(is_end).map_or(rest.len(), |at| at + 1);
    shown.clear();
    while let Some(at) = memchr::memchr(ESCAPE, raw) {
        shown.extend(&raw[..at]);
        raw = match &raw[at + 1..] {
            // Colours, and the links that GCC puts around its options.
            [b'[', rest @ ..] => &rest[past(rest, |byte| (b'@'..=b'~').contains(byte))..],
            [b']', rest @ ..] => {
                let rest = &rest[past(rest, |byte| [7, ESCAPE].contains(byte))..];
                rest.strip_prefix(b"\\").unwrap_or(rest)
            }
            [b'(', _, rest @ ..] => rest,
            rest => rest,
        };
    }
    shown.extend(raw);
}

fn with_plain_quotes(mut shown: &[u8], text: &mut Vec<u8>) {
    text.clear();
    while let Some(at) = memchr::memchr3(b'"', b'`', 0xe2, shown) {
        text.extend(&shown[..at]);
        let (byte, length) = match shown[at..] {
            [0xe2, 0x80, 0x98 | 0x99 | 0x9c | 0x9d, ..] => (b'\'', 3),
            [0xe2, ..] => (0xe2, 1),
            _ => (b'\'', 1),
        };
        text.push(byte);
        shown = &shown[at + length..];
    }
    text.extend(shown);
}
