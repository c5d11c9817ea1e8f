//! `SHA256SUMS`, as `sha256sum` writes and reads it.

use std::collections::BTreeMap;

use loongsmith_base::Sha256;

pub const FILE: &str = "SHA256SUMS";

pub fn write<'a>(files: impl Iterator<Item = (&'a str, &'a Sha256)>) -> String {
    let line = |(path, checksum): (&str, &Sha256)| {
        let escaped = path.replace('\\', r"\\").replace('\n', r"\n").replace('\r', r"\r");
        format!("{}{checksum}  {escaped}\n", if escaped == path { "" } else { "\\" })
    };
    files.map(line).collect()
}

/// The checksums by path, or the number of the first line that is none, or that contradicts another.
pub fn read(text: &str) -> Result<BTreeMap<String, Sha256>, usize> {
    let mut checksums = BTreeMap::new();
    for (at, line) in
        text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
    {
        let (path, checksum) = entry(line).ok_or(at + 1)?;
        if checksums.insert(path, checksum.clone()).is_some_and(|other| other != checksum) {
            return Err(at + 1);
        }
    }
    Ok(checksums)
}

fn entry(line: &str) -> Option<(String, Sha256)> {
    let (checksum, rest) = line.strip_prefix('\\').unwrap_or(line).split_once(' ')?;
    let path = rest.strip_prefix([' ', '*'])?;
    let path = path.strip_prefix("./").unwrap_or(path);
    let unescape = || {
        path.split(r"\\")
            .map(|part| part.replace(r"\n", "\n").replace(r"\r", "\r"))
            .collect::<Vec<_>>()
            .join("\\")
    };
    Some((if line.starts_with('\\') { unescape() } else { path.to_owned() }, checksum.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn odd_names_and_windows_habits_survive() {
        let checksum = Sha256::of("");
        let names = ["a b", r"c\n", "d\ne", "龙芯", " *f"];
        let read_back = read(&write(names.iter().map(|name| (*name, &checksum)))).unwrap();
        assert!(names.iter().all(|name| read_back[*name] == checksum) && read_back.len() == names.len());
        assert_eq!(
            read(&format!("{} *./a\r\n\r\n", checksum.as_str().to_uppercase())).unwrap()["a"],
            checksum
        );
        assert_eq!(read(&format!("{checksum}  a\n{}  a\n", Sha256::of("x"))), Err(2));
        assert_eq!(read("abc  a"), Err(1));
    }
}
