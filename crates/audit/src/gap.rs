//! What an audit's verdict does not cover.

use std::fmt;

use loongsmith_report::{counted, listed};
use loongsmith_target::{Feature, Features};
use serde::{Deserialize, Serialize};

/// A thing that was not checked. In JSON it is its sentence.
#[derive(Debug, Clone, Eq, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
#[non_exhaustive]
pub enum Gap {
    /// Libraries that were neither among the inputs nor audited in a sysroot.
    NeededLibraries {
        names: Vec<String>,
        has_sysroot: bool,
    },
    Excluded(Vec<String>),
    /// Symbolic links that were not followed.
    OutwardLinks(Vec<String>),
    /// Files that a package keeps for other platforms.
    OtherPlatforms(Vec<String>),
    /// Libraries with imports that no input defines.
    LeftToProgram(Vec<String>),
    /// Libraries whose exported kernels no input calls unchecked.
    KernelCallers(Vec<String>),
    /// Files that call `dlopen`.
    Loaded(Vec<String>),
    /// Files that show signs of making code.
    Generated(Vec<String>),
    GpuImages(u64),
    /// Stripped files whose proof rests on guessed bounds of variables.
    InferredBounds(Vec<String>),
    /// Features that the target lacks and that machine code cannot show, with how many of the files record their flags.
    UnseenFeatures {
        features: Features,
        recorded: u64,
        files: u64,
    },
    /// A build gave nothing to audit.
    NoCode,
    /// Any gap that is read back from JSON. It can only be shown.
    Recorded(String),
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NeededLibraries { names, has_sysroot } => {
                let help = if *has_sysroot { "" } else { " (`--sysroot` follows them)" };
                write!(f, "needed libraries: {}{help}", listed(names, 50))
            }
            Self::Excluded(paths) => write!(f, "excluded: {}", listed(paths, 5)),
            Self::OutwardLinks(paths) => {
                write!(f, "links that lead out of their directory: {}", listed(paths, 5))
            }
            Self::OtherPlatforms(paths) => write!(f, "files for other platforms: {}", listed(paths, 3)),
            Self::LeftToProgram(paths) => {
                write!(f, "symbols that the loading program must supply to {}", listed(paths, 3))
            }
            Self::KernelCallers(paths) => {
                write!(
                    f,
                    "calls from outside the inputs, or through `dlsym`, of the kernels in {}",
                    listed(paths, 5)
                )
            }
            Self::Loaded(paths) => {
                write!(f, "libraries that are loaded with `dlopen` by {}", listed(paths, 3))
            }
            Self::Generated(paths) => {
                write!(f, "code that may be generated at run time by {}", listed(paths, 3))
            }
            Self::GpuImages(count) => write!(f, "the instructions of {}", counted(*count, "GPU image")),
            Self::InferredBounds(paths) => write!(
                f,
                "stores to a CPU check's result through a distant pointer, since only symbols bound variables (stripped: {})",
                listed(paths, 3)
            ),
            Self::UnseenFeatures { features, recorded, files } => {
                let name = |feature: Feature| {
                    if feature == Feature::Ual { "unaligned access" } else { feature.name() }
                };
                write!(
                    f,
                    "{}: no instruction shows these, only recorded compiler flags (found in {recorded} of {})",
                    listed(features.iter().map(name), 3),
                    counted(*files, "file"),
                )
            }
            Self::NoCode => f.write_str("no output is LoongArch code"),
            Self::Recorded(sentence) => f.write_str(sentence),
        }
    }
}

/// A report that is read back from JSON equals the one that was written.
impl PartialEq for Gap {
    fn eq(&self, other: &Self) -> bool {
        self.to_string() == other.to_string()
    }
}

impl From<Gap> for String {
    fn from(gap: Gap) -> Self {
        gap.to_string()
    }
}

impl From<String> for Gap {
    fn from(sentence: String) -> Self {
        Self::Recorded(sentence)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_holds_the_sentence_and_any_sentence_loads() {
        let json = serde_json::to_string(&Gap::GpuImages(2)).unwrap();
        assert_eq!(json, r#""the instructions of 2 GPU images""#);
        assert_eq!(serde_json::to_string(&serde_json::from_str::<Gap>(&json).unwrap()).unwrap(), json);
    }
}
