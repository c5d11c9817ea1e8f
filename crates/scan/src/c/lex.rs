//! Tokens of C and its relatives, without the comments. Rust and Go are near enough.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Word,
    Number,
    /// With its quotation marks.
    Text,
    /// One byte.
    Sign,
    LineEnd,
}

#[derive(Debug, Clone, Copy)]
pub struct Token<'a> {
    pub class: Class,
    pub bytes: &'a [u8],
    pub at: usize,
}

impl<'a> Token<'a> {
    pub fn is(&self, text: &str) -> bool {
        self.bytes == text.as_bytes()
    }

    /// Empty for text that is not UTF-8.
    pub fn text(&self) -> &'a str {
        str::from_utf8(self.bytes).unwrap_or_default()
    }

    pub fn word(&self) -> Option<&'a str> {
        (self.class == Class::Word).then(|| self.text())
    }

    pub fn unquoted(&self) -> &'a str {
        self.text().trim_matches(['"', '\'', '`', '#'])
    }

    pub fn number(&self) -> Option<i64> {
        if self.class != Class::Number {
            return None;
        }
        let text = self.text().trim_end_matches(['u', 'U', 'l', 'L']);
        let (digits, radix) = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&text[2..], 16),
            [b'0', b'b' | b'B', ..] => (&text[2..], 2),
            [b'0', ..] => (text, 8),
            _ => (text, 10),
        };
        u64::from_str_radix(digits, radix).ok().map(|number| number as i64)
    }

    /// 1 for an opening bracket, -1 for a closing one.
    pub fn nesting(&self) -> i32 {
        match self.bytes {
            b"(" | b"[" | b"{" => 1,
            b")" | b"]" | b"}" => -1,
            _ => 0,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    C,
    Rust,
    Go,
}

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
    syntax: Syntax,
}

static IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < 256 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || byte == b'_' as usize || byte >= 128;
        byte += 1;
    }
    table
};

/// So many bytes are tested at once, in a loop with no branch, which the compiler turns into vector code.
const BLOCK: usize = 32;

/// [`IN_WORD`] without the table, which vector code cannot read.
#[inline(always)]
fn is_in_word(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_') | (byte >= 128)
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8], syntax: Syntax) -> Self {
        Self { text, at: 0, syntax }
    }

    /// The same without line ends.
    pub fn code(self) -> impl Iterator<Item = Token<'a>> + Clone {
        self.filter(|token| token.class != Class::LineEnd)
    }

    /// A short cut for a reader of C that wants only directives, and the words whose first two bytes are `wanted`.
    /// Returns whether the next token is the first of its line, unless no token was passed.
    #[inline(always)]
    pub fn skip_to(&mut self, wanted: impl Fn(u8, u8) -> bool) -> Option<bool> {
        let (text, from) = (self.text, self.at);
        let mut at = from;
        while let Some(window) = text.get(at.wrapping_sub(1)..).and_then(<[u8]>::first_chunk::<{ BLOCK + 2 }>)
        {
            let mut stops = [0; BLOCK];
            for (index, stop) in stops.iter_mut().enumerate() {
                let byte = window[index + 1];
                let is_special =
                    (byte == b'/') | (byte == b'\\') | (byte == b'"') | (byte == b'\'') | (byte == b'#');
                *stop = u8::from(is_special | (!is_in_word(window[index]) & wanted(byte, window[index + 2])));
            }
            let mut halves = stops.as_chunks().0.iter().map(|half| u128::from_le_bytes(*half)).enumerate();
            if let Some((half, stops)) = halves.find(|(_, stops)| *stops != 0) {
                at += half * 16 + stops.trailing_zeros() as usize / 8;
                break;
            }
            at += BLOCK;
        }
        // A quotation mark may belong to the word in front of it.
        at -= text[from..at].iter().rev().take_while(|byte| IN_WORD[**byte as usize]).count();
        self.at = at;
        text[from..at].iter().rfind(|byte| **byte > b' ' || **byte == b'\n').map(|last| *last == b'\n')
    }

    /// The offset after the next `end`, or that of the text's end.
    fn after(&self, from: usize, end: &[u8]) -> usize {
        let rest = self.text.get(from..).unwrap_or_default();
        memchr::memchr_iter(end[0], rest)
            .find(|at| rest[*at..].starts_with(end))
            .map_or(self.text.len(), |at| from + at + end.len())
    }

    fn line_comment_end(&self, mut at: usize) -> usize {
        while let Some(length) = memchr::memchr(b'\n', &self.text[at..]) {
            if self.syntax != Syntax::C
                || !matches!(self.text[at..at + length], [.., b'\\'] | [.., b'\\', b'\r'])
            {
                return at + length;
            }
            at += length + 1;
        }
        self.text.len()
    }

    fn block_comment_end(&self, start: usize) -> usize {
        let (mut at, mut depth) = (start + 2, 1);
        while depth > 0 && at < self.text.len() {
            let end = self.after(at, b"*/");
            if self.syntax == Syntax::Rust {
                depth += memchr::memmem::find_iter(&self.text[at..end], "/*").count();
            }
            (at, depth) = (end, depth - 1);
        }
        at
    }

    /// In C a line's end closes it, so that an apostrophe in skipped text does no harm.
    fn quoted_end(&self, start: usize) -> usize {
        let (quote, mut at) = (self.text[start], start + 1);
        while let Some(&byte) = self.text.get(at) {
            match byte {
                b'\\' => at += if self.text[at..].starts_with(b"\\\r\n") { 3 } else { 2 },
                b'\n' if self.syntax != Syntax::Rust => return at,
                _ if byte == quote => return at + 1,
                _ => at += 1,
            }
        }
        self.text.len()
    }

    /// The end of a raw string, if `prefix`, which ends at `at`, begins one.
    fn raw_end(&self, prefix: &[u8], at: usize) -> Option<usize> {
        let rest = &self.text[at..];
        match (self.syntax, prefix) {
            (Syntax::C, b"R" | b"LR" | b"uR" | b"UR" | b"u8R") if rest[0] == b'"' => {
                let open = rest.iter().take(18).position(|byte| *byte == b'(')?;
                Some(self.after(at + open, &[b")", &rest[1..open], b"\""].concat()))
            }
            (Syntax::Rust, b"r" | b"br" | b"cr") => {
                let marks = rest.iter().take(256).position(|byte| *byte != b'#')?;
                (rest[marks] == b'"').then(|| self.after(at + marks + 1, &[b"\"", &rest[..marks]].concat()))
            }
            _ => None,
        }
    }
}

impl<'a> Iterator for Lexer<'a> {
    type Item = Token<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Token<'a>> {
        let (text, mut start) = (self.text, self.at);
        let (class, end) = loop {
            let Some(&byte) = text.get(start) else {
                self.at = text.len();
                return None;
            };
            let mut end = start + 1;
            if IN_WORD[byte as usize] {
                while end < text.len() && IN_WORD[text[end] as usize] {
                    end += 1;
                }
                if byte.is_ascii_digit() {
                    while end + 1 < text.len() && text[end] == b'\'' && text[end + 1].is_ascii_hexdigit() {
                        end += 1 + text[end + 1..].iter().take_while(|byte| IN_WORD[**byte as usize]).count();
                    }
                    break (Class::Number, end);
                }
                let raw =
                    matches!(text.get(end), Some(b'"' | b'#')).then(|| self.raw_end(&text[start..end], end));
                break raw.flatten().map_or((Class::Word, end), |end| (Class::Text, end));
            }
            start = match byte {
                b' ' => end + text[end..].iter().take_while(|byte| **byte == b' ').count(),
                b'\n' => break (Class::LineEnd, end),
                0..b' ' => end,
                b'/' if text.get(end) == Some(&b'/') => self.line_comment_end(end),
                b'/' if text.get(end) == Some(&b'*') => self.block_comment_end(start),
                b'\\' if text.get(end) == Some(&b'\n') => end + 1,
                b'\\' if text[end..].starts_with(b"\r\n") => end + 2,
                b'\'' if self.syntax == Syntax::Rust && is_lifetime(&text[end..]) => {
                    break (Class::Sign, end);
                }
                b'"' | b'\'' => break (Class::Text, self.quoted_end(start)),
                b'`' if self.syntax == Syntax::Go => break (Class::Text, self.after(end, b"`")),
                _ => break (Class::Sign, end),
            };
        };
        self.at = end;
        Some(Token { class, bytes: &text[start..end], at: start })
    }
}

fn is_lifetime(rest: &[u8]) -> bool {
    matches!(rest, [first, second, ..] if (first.is_ascii_alphabetic() || *first == b'_') && *second != b'\'')
}

/// The index after the bracket that closes the one at `open`.
pub fn closing(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    let closes = |token: &Token| {
        depth += token.nesting();
        depth <= 0
    };
    tokens.get(open..).and_then(|rest| rest.iter().position(closes)).map_or(tokens.len(), |at| open + at + 1)
}
