//! Mechanical repairs, as a patch.

use std::collections::BTreeMap;

use crate::{
    hit::Hit,
    rules::{mixed_worlds, old_autotools, wrong_macro},
    tree::{FileId, SourceTree, path},
};

const CONTEXT: usize = 3;

/// Copies of the two scripts that know LoongArch.
#[derive(Debug, Clone)]
pub struct ConfigScripts {
    pub guess: Vec<u8>,
    pub sub: Vec<u8>,
}

#[derive(Debug)]
pub struct Repair {
    pub path: String,
    old: Vec<u8>,
    /// For each line, from 1, the words to replace. Nothing for a script that is replaced whole.
    words: BTreeMap<usize, Vec<(String, &'static str)>>,
}

impl Repair {
    pub fn of<'a>(tree: &SourceTree, file: FileId, hits: impl Iterator<Item = &'a Hit>) -> Option<Self> {
        let (mut words, mut whole) = (BTreeMap::<_, Vec<_>>::new(), false);
        for hit in hits {
            whole |= *hit.kind.rule == old_autotools::RULE;
            if let Some(right) = wrong_macro::repair(hit).or_else(|| mixed_worlds::repair(hit)) {
                words.entry(hit.line as usize).or_default().push((hit.subject.clone(), right));
            }
        }
        if tree.files[file].is_link || (!whole && words.is_empty()) {
            return None;
        }
        let old = tree.raw(file, &mut Vec::new()).ok()?.to_vec();
        Some(Self { path: tree.files[file].path.clone(), old, words })
    }

    pub fn replaces_script(&self) -> bool {
        self.words.is_empty()
    }

    /// `None` if nothing would change.
    pub fn diff(&self, scripts: Option<&ConfigScripts>) -> Option<Vec<u8>> {
        let hunks = self.hunks(scripts);
        let header = format!("--- {}\n+++ {}\n", quoted("a", &self.path), quoted("b", &self.path));
        (!hunks.is_empty()).then(|| [header.into_bytes(), hunks].concat())
    }

    fn hunks(&self, scripts: Option<&ConfigScripts>) -> Vec<u8> {
        let (old, mut hunks) = (lines(&self.old), Vec::new());
        if self.replaces_script() {
            let Some(ConfigScripts { guess, sub }) = scripts else { return hunks };
            let new = lines(if path::name(&self.path).ends_with("guess") { guess } else { sub });
            hunks.extend(format!("@@ -1,{} +1,{} @@\n", old.len(), new.len()).bytes());
            old.iter().for_each(|line| push_line(&mut hunks, b'-', line));
            new.iter().for_each(|line| push_line(&mut hunks, b'+', line));
            return hunks;
        }
        let fixed: BTreeMap<_, _> = (self.words.iter())
            .filter_map(|(number, words)| {
                let line = old.get(number.checked_sub(1)?)?;
                let new = words
                    .iter()
                    .fold(line.to_vec(), |line, (wrong, right)| replace_word(&line, wrong, right));
                (new != *line).then_some((number - 1, new))
            })
            .collect();
        let changed: Vec<_> = fixed.keys().copied().collect();
        for near in changed.chunk_by(|a, b| b - a <= 2 * CONTEXT + 1) {
            let range = near[0].saturating_sub(CONTEXT)..old.len().min(near[near.len() - 1] + CONTEXT + 1);
            hunks.extend(format!("@@ -{0},{1} +{0},{1} @@\n", range.start + 1, range.len()).bytes());
            for index in range {
                push_line(&mut hunks, if fixed.contains_key(&index) { b'-' } else { b' ' }, old[index]);
                if let Some(line) = fixed.get(&index) {
                    push_line(&mut hunks, b'+', line);
                }
            }
        }
        hunks
    }
}

fn lines(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|byte| *byte == b'\n').collect()
}

fn push_line(patch: &mut Vec<u8>, sign: u8, line: &[u8]) {
    patch.push(sign);
    patch.extend(line);
    if !line.ends_with(b"\n") {
        patch.extend(b"\n\\ No newline at end of file\n");
    }
}

fn replace_word(line: &[u8], wrong: &str, right: &str) -> Vec<u8> {
    let in_word = |byte: Option<&u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let (mut new, mut done) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(line, wrong) {
        if !in_word(line[..at].last()) && !in_word(line.get(at + wrong.len())) {
            new.extend(line[done..at].iter().chain(right.as_bytes()));
            done = at + wrong.len();
        }
    }
    [&new, &line[done..]].concat()
}

/// A path as git writes it.
fn quoted(side: &str, path: &str) -> String {
    let plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
    if path.bytes().all(plain) {
        return format!("{side}/{path}");
    }
    let escape = |byte| if plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:03o}") };
    format!(
        "\"{side}/{}\"",
        loongsmith_base::text::unescaped(path).into_iter().map(escape).collect::<String>()
    )
}
