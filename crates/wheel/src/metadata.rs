//! A wheel's file name, `METADATA` and `WHEEL`.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use loongsmith_archive::{Bytes, Meter, Zip};
use pep508_rs::{PackageName, Requirement, pep440_rs::Version};

use crate::{
    name::{Tags, WheelName},
    python::Python,
};

const MAX_METADATA_BYTES: u64 = 16 << 20;
/// The parser recurses for each parenthesis of a marker.
const MAX_PARENTHESES: usize = 64;
const MAX_REQUIREMENT_BYTES: usize = 1000;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("its name is not `PROJECT-VERSION-PYTHON-ABI-PLATFORM.whl`")]
    FileName,
    #[error("it has {0} `.dist-info/METADATA` files, not one")]
    MetadataCount(usize),
    #[error("its metadata is larger than {} MiB", MAX_METADATA_BYTES >> 20)]
    TooLarge,
    #[error("the `{0}` in its metadata is not the one in its file name")]
    Mismatch(&'static str),
    #[error("`{0}` is not a valid requirement: {1}")]
    Requirement(String, String),
    #[error(transparent)]
    Archive(#[from] loongsmith_archive::Error),
    #[error(transparent)]
    Io(#[from] io::Error),
}

#[derive(Debug, Clone)]
pub struct Wheel {
    pub file: String,
    pub project: PackageName,
    pub version: Version,
    pub requires: Vec<Requirement>,
    pub requires_python: String,
    pub tags: Tags,
}

/// The values of a header in core metadata, which has the format of an email.
pub fn headers(text: &str, name: &str) -> Vec<String> {
    let mut fields: Vec<String> = Vec::new();
    for line in text.lines().take_while(|line| !line.is_empty()) {
        match fields.last_mut() {
            Some(field) if line.starts_with([' ', '\t']) => field.push_str(line),
            _ => fields.push(line.trim_start_matches('\u{feff}').to_owned()),
        }
    }
    let pairs = fields.iter().filter_map(|field| field.split_once(':'));
    pairs
        .filter(|(key, _)| key.eq_ignore_ascii_case(name))
        .map(|(_, value)| value.trim().to_owned())
        .collect()
}

pub fn parse_requirement(text: &str) -> Result<Requirement, Error> {
    if text.len() > MAX_REQUIREMENT_BYTES || text.matches('(').count() > MAX_PARENTHESES {
        let why = format!("it has more than {MAX_REQUIREMENT_BYTES} bytes or {MAX_PARENTHESES} parentheses");
        return Err(Error::Requirement(text.chars().take(60).collect(), why));
    }
    text.parse::<Requirement>()
        .map_err(|error| Error::Requirement(text.to_owned(), error.message.to_string()))
}

impl Wheel {
    pub fn open(path: &Path) -> Result<Self, Error> {
        let file = path.file_name().unwrap_or_default().to_string_lossy();
        match &Self::dist_info(path, "METADATA")?[..] {
            [metadata] => Self::parse(&file, metadata),
            others => Err(Error::MetadataCount(others.len())),
        }
    }

    /// The text of this file in each `.dist-info` directory, of which a valid wheel has one.
    pub fn dist_info(path: &Path, file: &str) -> Result<Vec<String>, Error> {
        let (mut texts, mut budget) = (Vec::new(), MAX_METADATA_BYTES);
        let (bytes, meter) = (Bytes::map(&File::open(path)?)?, Meter::default());
        let is_wanted = |name: &str| {
            name.split_once('/').is_some_and(|(top, rest)| top.ends_with(".dist-info") && rest == file)
        };
        let zip = Zip::open(&bytes, &meter)?;
        for member in zip.members.iter().filter(|member| is_wanted(&member.decoded_name)) {
            let mut bytes = Vec::new();
            let size = member.open()?.take(budget + 1).read_to_end(&mut bytes)?;
            budget = budget.checked_sub(size as u64).ok_or(Error::TooLarge)?;
            texts.push(String::from_utf8_lossy(&bytes).into_owned());
        }
        Ok(texts)
    }

    pub fn parse(file: &str, metadata: &str) -> Result<Self, Error> {
        let WheelName { project, version, tags } = WheelName::parse(file).ok_or(Error::FileName)?;
        let first = |name| headers(metadata, name).into_iter().next().unwrap_or_default();
        let requires = headers(metadata, "Requires-Dist");
        let wheel = Self {
            file: file.to_owned(),
            project,
            version,
            requires: requires.iter().map(|text| parse_requirement(text)).collect::<Result<_, _>>()?,
            requires_python: first("Requires-Python"),
            tags,
        };
        if first("Name").parse().ok().as_ref() != Some(&wheel.project) {
            return Err(Error::Mismatch("Name"));
        }
        if first("Version").parse().ok().as_ref() != Some(&wheel.version) {
            return Err(Error::Mismatch("Version"));
        }
        Ok(wheel)
    }

    /// Whether one of its tags is one that this Python installs.
    pub fn is_tagged_for(&self, target: Python) -> bool {
        self.tags.any(|python, abi, platform| target.supports_tag(python, abi, platform))
    }

    /// The names of its files.
    pub fn members(path: &Path) -> Result<Vec<String>, Error> {
        let zip = Zip::open(&Bytes::map(&File::open(path)?)?, &Meter::default())?;
        Ok(zip.members.iter().map(|member| member.decoded_name.to_string()).collect())
    }

    /// The one series that its ABI tag allows, if it has such a tag.
    pub fn python(&self) -> Option<Python> {
        Python::from_minor(self.tags.abi.strip_prefix("cp3")?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "Name: My.Demo\nVersion: 1.0\n";

    #[test]
    fn headers_are_read_as_an_email_is() {
        let text = "\u{feff}requires-dist: a\r\nLicense: x\r\n  \r\n  Requires-Dist: no\r\nRequires-Dist: b;\r\n os_name=='nt'\r\n\r\nRequires-Dist: body";
        assert_eq!(headers(text, "Requires-Dist"), ["a", "b; os_name=='nt'"]);
    }

    #[test]
    fn what_pip_refuses_is_an_error() {
        let error = |file, more: &str| Wheel::parse(file, &format!("{HEAD}{more}")).err();
        assert!(error("my_demo-1-7-py3-none-any.whl", "Requires-Dist: six (>=1.6,<2)").is_none());
        assert!(matches!(error("demo.whl", ""), Some(Error::FileName)));
        assert!(matches!(error("other-1.0-py3-none-any.whl", ""), Some(Error::Mismatch("Name"))));
        assert!(matches!(error("my_demo-2-py3-none-any.whl", ""), Some(Error::Mismatch("Version"))));
        let nested = |depth| format!("six; {}", "(".repeat(depth));
        for requirement in ["six >>1".to_owned(), nested(MAX_PARENTHESES), nested(990), nested(1 << 20)] {
            let error = error("my_demo-1-py3-none-any.whl", &format!("Requires-Dist: {requirement}"));
            assert!(matches!(error, Some(Error::Requirement(..))));
        }
    }

    #[test]
    fn tags_are_those_of_the_targets_python() {
        for (tags, fits) in [
            ("py2.py3-none-any", true),
            ("py39-none-any", true),
            ("cp313-cp313-manylinux_2_36_loongarch64", true),
            ("cp38-abi3-linux_loongarch64", true),
            ("py2-none-any", false),
            ("cp314-abi3-linux_loongarch64", false),
            ("cp312-cp312-linux_loongarch64", false),
            ("py3-none-manylinux_2_28_x86_64", false),
        ] {
            let wheel = Wheel::parse(&format!("my_demo-1.0-{tags}.whl"), HEAD).unwrap();
            assert_eq!(wheel.is_tagged_for(Python::from_version("3.13").unwrap()), fits, "{tags}");
        }
    }
}
