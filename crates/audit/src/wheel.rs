//! What a wheel says about itself: its tags and its `RECORD`.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use loongsmith_target::GlibcVersion;
use sha2::{Sha256, Sha384, Sha512, digest::DynDigest};

pub struct Wheel {
    /// The `.dist-info` directory, if there is exactly one with a `WHEEL` file.
    pub dist_info: Option<String>,
    /// The tags in the file's name, each `python-abi-platform`; `None` if it is not named as a wheel must be.
    pub name_tags: Option<BTreeSet<String>>,
    pub is_named_whl: bool,
    /// The tags in `WHEEL`.
    pub stated_tags: BTreeSet<String>,
    /// `Root-Is-Purelib`.
    pub is_pure: bool,
    pub record: Option<BTreeMap<String, Recorded>>,
    /// The last part of each member's path.
    pub file_names: BTreeSet<String>,
}

/// A line of `RECORD`, after the path.
pub struct Recorded {
    pub algorithm: String,
    pub digest: String,
    pub size: String,
}

/// The C library that a platform tag promises to work with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TagLibc {
    Glibc(GlibcVersion),
    Musl,
    /// A plain `linux_` tag.
    Unstated,
}

impl Wheel {
    pub const MAX_METADATA: u64 = 256 << 20;

    /// `None` for a zip that is no wheel. `text_of` reads a member.
    pub fn read(file_name: &str, names: &[&str], text_of: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let directories = names.iter().filter_map(|name| name.strip_suffix("/WHEEL"));
        let directories: Vec<_> = directories
            .filter(|directory| directory.ends_with(".dist-info") && !directory.contains('/'))
            .collect();
        let dist_info = if let [only] = directories[..] { Some(only.to_owned()) } else { None };
        let file_name = file_name.to_ascii_lowercase();
        let stem = file_name.strip_suffix(".whl");
        if dist_info.is_none() && stem.is_none() {
            return None;
        }
        let metadata = |name: &str| text_of(&format!("{}/{name}", dist_info.as_ref()?));
        let headers = metadata("WHEEL").unwrap_or_default().to_ascii_lowercase();
        let values = |key: &'static str| {
            let pairs = headers.split(['\n', '\r']).filter_map(|line| line.split_once(':'));
            pairs.filter(move |(found, _)| found.trim() == key).map(|(_, value)| value.trim())
        };
        Some(Self {
            name_tags: stem.and_then(|stem| {
                let parts: Vec<_> = stem.split('-').collect();
                matches!(parts.len(), 5 | 6)
                    .then(|| expand(&parts[parts.len() - 3..].join("-")).into_iter().collect())
            }),
            is_named_whl: stem.is_some(),
            stated_tags: values("tag").take(MAX_TAGS).flat_map(expand).collect(),
            is_pure: values("root-is-purelib").any(|value| value == "true"),
            record: metadata("RECORD").map(|text| parse_record(&text)),
            file_names: names.iter().filter_map(|name| name.rsplit('/').next()).map(str::to_owned).collect(),
            dist_info,
        })
    }

    /// The tags that an installer goes by.
    pub fn tags(&self) -> &BTreeSet<String> {
        self.name_tags.as_ref().unwrap_or(&self.stated_tags)
    }

    /// One part of every tag: 0 for the Python, 1 for the ABI, 2 for the platform.
    pub fn tag_parts(&self, part: usize) -> BTreeSet<&str> {
        self.tags().iter().filter_map(|tag| tag.split('-').nth(part)).collect()
    }

    pub fn platforms(&self) -> BTreeSet<&str> {
        self.tag_parts(2)
    }

    /// The LoongArch platform tags, each with the C library that it stands for.
    pub fn libc_tags(&self) -> impl Iterator<Item = (&str, TagLibc)> {
        self.platforms().into_iter().filter_map(|platform| Some((platform, libc_of(platform)?)))
    }

    pub fn recorded(&self, name: &str) -> Option<&Recorded> {
        self.record.as_ref()?.get(name)
    }
}

fn libc_of(platform: &str) -> Option<TagLibc> {
    let glibc = |minor| Some(TagLibc::Glibc(GlibcVersion { major: 2, minor }));
    match platform.strip_suffix("_loongarch64")? {
        "linux" => Some(TagLibc::Unstated),
        "manylinux1" => glibc(5),
        "manylinux2010" => glibc(12),
        "manylinux2014" => glibc(17),
        musl if musl.starts_with("musllinux_") => Some(TagLibc::Musl),
        other => other.strip_prefix("manylinux_")?.parse().ok().map(TagLibc::Glibc),
    }
}

/// Real wheels have a handful.
const MAX_TAGS: usize = 256;

/// `py2.py3-none-any` stands for two tags.
fn expand(tag: &str) -> Vec<String> {
    let tag: String = tag.chars().take(1024).collect();
    let mut tags = vec![String::new()];
    for (index, choices) in tag.splitn(3, '-').enumerate() {
        let dash = if index == 0 { "" } else { "-" };
        let longer =
            tags.iter().flat_map(|start| choices.split('.').map(move |part| format!("{start}{dash}{part}")));
        tags = longer.take(MAX_TAGS).collect();
    }
    tags
}

fn parse_record(text: &str) -> BTreeMap<String, Recorded> {
    let rows = csv_rows(text).filter(|[path, ..]| !path.is_empty());
    let entry = |[path, hash, size]: [String; 3]| {
        let (algorithm, digest) = hash.trim().split_once('=').unwrap_or_default();
        let digest = digest.trim_end_matches('=').to_owned();
        (path, Recorded { algorithm: algorithm.to_ascii_lowercase(), digest, size: size.trim().to_owned() })
    };
    // No wheel within the limit on members has more.
    rows.take(1 << 20).map(entry).collect()
}

/// The first three fields of each row, in the dialect of Python's `csv` module.
fn csv_rows(text: &str) -> impl Iterator<Item = [String; 3]> {
    let mut chars = text.chars().peekable();
    std::iter::from_fn(move || {
        chars.peek()?;
        let (mut row, mut column, mut quoted) = (<[String; 3]>::default(), 0, false);
        while let Some(c) = chars.next() {
            let at_start = row.get(column).is_none_or(String::is_empty);
            match c {
                '"' if quoted && chars.next_if_eq(&'"').is_none() => quoted = false,
                '"' if !quoted && at_start => quoted = true,
                ',' if !quoted => column += 1,
                '\n' | '\r' if !quoted => break,
                _ if column < row.len() => row[column].push(c),
                _ => {}
            }
        }
        Some(row)
    })
}

impl Recorded {
    /// `None` for an algorithm that is not computed here.
    pub fn hasher(&self) -> Option<Hasher> {
        Some(Hasher(match self.algorithm.as_str() {
            "sha256" => Box::new(Sha256::default()),
            "sha384" => Box::new(Sha384::default()),
            "sha512" => Box::new(Sha512::default()),
            _ => return None,
        }))
    }
}

pub struct Hasher(Box<dyn DynDigest>);

impl Hasher {
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    /// The digest as `RECORD` spells it: URL-safe base64 without padding.
    pub fn finish(self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(self.0.finalize())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn record_is_read_as_python_writes_it() {
        let record = parse_record("\"a,\"\"b\"\".py\",sha256=xy==,3\r\n\r\n龙 芯.py,,\n");
        assert_eq!(record.keys().collect::<Vec<_>>(), ["a,\"b\".py", "龙 芯.py"]);
        let first = &record["a,\"b\".py"];
        assert_eq!([&first.algorithm, &first.digest, &first.size], ["sha256", "xy", "3"]);
        assert_eq!(first.hasher().unwrap().finish(), "47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU");
    }

    #[test]
    fn compressed_tags_expand() {
        assert_eq!(expand("py2.py3-none-a.b"), ["py2-none-a", "py2-none-b", "py3-none-a", "py3-none-b"]);
    }
}
