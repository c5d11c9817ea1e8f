//! Words, brackets and names in build files of any dialect.

pub fn stands_for_cpu(variable: &str) -> bool {
    let lower = variable.to_ascii_lowercase();
    lower
        .split(|c: char| !c.is_ascii_alphabetic())
        .any(|word| ["arch", "architecture", "cpu", "machine", "processor"].contains(&word))
}

#[rustfmt::skip]
const PRIMARY_FILES: &[&str] = &[
    "CMakeLists.txt", "Makefile", "makefile", "GNUmakefile", "Makefile.am", "Makefile.in", "configure", "configure.ac",
    "configure.in", "meson.build", "setup.py", "SConstruct", "wscript",
];

/// The file that a build of its directory starts from.
pub fn is_primary(name: &str) -> bool {
    PRIMARY_FILES.contains(&name)
}

/// Names, flags and paths, each with its offset.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let pieces = text.split(|c: char| c.is_whitespace() || "\"'`(),;[]<>|\\:".contains(c));
    pieces
        .filter(|word| !word.is_empty())
        .map(move |word| (word.as_ptr().addr() - text.as_ptr().addr(), word))
}

/// Whether this place is in a call of make's whose result need not have it.
pub fn is_conditional(text: &str, at: usize) -> bool {
    const NEAR: usize = 400;
    let (before, mut open) = (&text.as_bytes()[at.saturating_sub(NEAR)..at], Vec::new());
    for (index, byte) in before.iter().enumerate() {
        match byte {
            b'(' => open.push(&before[index.saturating_sub(1)..]),
            b')' => {
                open.pop();
            }
            _ => {}
        }
    }
    let starts = |call: &[u8], words: &str| call.starts_with(words.as_bytes());
    let lists = |call: &[u8]| starts(call, "$(shell find") || starts(call, "$(shell ls");
    open.iter().any(|call| {
        ["$(if ", "$(and ", "$(or ", "$(shell "].iter().any(|it| starts(call, it)) && !lists(call)
    })
}

/// The index of the bracket that closes the one at the start of `text`, or its length.
pub fn closing(text: &str, [open, close]: [u8; 2]) -> usize {
    let mut depth = 0;
    let closes = |byte: u8| {
        depth += i32::from(byte == open) - i32::from(byte == close);
        depth <= 0
    };
    text.bytes().position(closes).unwrap_or(text.len())
}

/// Splits at the commas that no bracket encloses.
pub fn arguments(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let splits = |c: char| {
        depth += i32::from("({".contains(c)) - i32::from(")}".contains(c));
        c == ',' && depth <= 0
    };
    text.split(splits).collect()
}

pub fn line_ends(text: &str) -> u32 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u32
}

pub fn stem_of_source(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    ["c", "cc", "cpp", "cxx", "C", "s", "S", "sx", "asm", "nasm", "cu", "hip", "o", "lo", "obj", "c*"]
        .contains(&extension)
        .then_some(stem)
}

/// Whether a directory is for something other than the product.
pub fn is_auxiliary(dir: &str) -> bool {
    dir.split('/').any(|part| {
        ["test", "tests", "example", "examples", "samples", "bench", "benchmarks", "doc", "docs", "contrib"]
            .contains(&part)
    })
}
