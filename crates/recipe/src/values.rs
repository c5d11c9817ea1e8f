//! The small values of `port.toml`. Each is checked as it is read, so that an error has its line.

use std::{collections::BTreeMap, fmt, ops::Deref, path::Path};

use serde::{
    Deserialize, Deserializer, Serialize, Serializer,
    de::{self, Error},
};
use toml::Spanned;

/// Defines a string that has passed `$check`, which may also tidy it.
macro_rules! validated_string {
    ($(#[$doc:meta])* $name:ident, $check:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                let check: fn(String) -> Result<String, String> = $check;
                check(text).map(Self)
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<Path> for $name {
            fn as_ref(&self) -> &Path {
                Path::new(&self.0)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

fn require(holds: bool, text: String, otherwise: &str) -> Result<String, String> {
    if holds { Ok(text) } else { Err(format!("`{text}` {otherwise}")) }
}

validated_string!(
    /// The name of a port, an option or a check. It also names a directory, and a variable.
    Name,
    |text| {
        let fits = text.len() <= 64
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
        require(fits, text, "is not a name: use up to 64 ASCII letters, digits, `-`, `_` and `.`, starting with a letter or digit")
    }
);

impl Name {
    /// `OPT_GC_HELPER` for `gc-helper`.
    pub fn variable(&self, prefix: &str) -> String {
        format!("{prefix}_{}", self.to_ascii_uppercase().replace(['-', '.'], "_"))
    }
}

validated_string!(
    /// Text that may not be left empty, such as a reason.
    NonEmpty,
    |text| if text.trim().is_empty() { Err("this may not be empty".to_owned()) } else { Ok(text) }
);

validated_string!(
    /// One argument of a command, which a script can keep in a list.
    Word,
    |text| {
        let fits = !text.is_empty() && !text.contains(|c: char| c.is_whitespace() || "*?[\0".contains(c));
        require(fits, text, "is not one word: give each flag by itself, without blanks or patterns")
    }
);

validated_string!(
    /// A path that stays in its directory, with `/` between its parts. It is empty for the directory itself.
    RelativePath,
    |text| {
        let parts: Vec<_> = text.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        let stays = !text.starts_with(['/', '\\']) && !parts.contains(&"..") && !text.contains('\0');
        let tidy = parts.join("/");
        require(stays, text, "leaves its directory: give a relative path without `..`").map(|_| tidy)
    }
);

validated_string!(
    /// A file's name without any directory.
    FileName,
    |text| {
        let fits = !matches!(&*text, "" | "." | "..") && !text.contains(['/', '\\', '\0']);
        require(fits, text, "is not a plain file name")
    }
);

validated_string!(
    /// A package of an npm registry, with its scope if it has one.
    NpmName,
    |text| {
        let parts = text.strip_prefix('@').map_or(vec![&*text], |scoped| scoped.splitn(2, '/').collect());
        let fits = parts.iter().all(|part| Name::try_from((*part).to_owned()).is_ok());
        require(fits, text, "is not an npm package such as `bufferutil` or `@scope/name`")
    }
);

validated_string!(
    /// The file name of a wheel without LoongArch code, which would be of no profile. It may hold a tool for the build machine.
    PortableWheel,
    |text| {
        let project = text.split('-').next().unwrap_or_default().to_owned();
        let is_portable = text.ends_with(".whl") && text.rsplit('-').nth(1) == Some("none") && !text.contains("loongarch");
        let fits = is_portable && !text.contains(['/', '\\', '\0']) && Name::try_from(project).is_ok();
        require(fits, text, "is not a pure Python wheel such as `NAME-1.0-py3-none-any.whl`: build any other with a port")
    }
);

/// Dry runs and manifests are shown to others, so a location is written there without its password.
pub fn public<S: Serializer>(location: &impl Deref<Target = str>, serializer: S) -> Result<S::Ok, S::Error> {
    loongsmith_base::redact::text(location).serialize(serializer)
}

pub fn all_public<S: Serializer>(locations: &[NonEmpty], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(locations.iter().map(|location| loongsmith_base::redact::text(location)))
}

validated_string!(
    /// A name that may be written in any letter case.
    Lowercase,
    |text| Ok(text.to_lowercase())
);

validated_string!(Url, |text| {
    let lower = text.trim().to_ascii_lowercase();
    let known = ["https://", "http://", "ftp://", "file://"].iter().any(|scheme| lower.starts_with(scheme));
    require(known, text.trim().to_owned(), "is not an https, http, ftp or file URL")
});

validated_string!(
    /// A git commit's full id.
    Commit,
    |text| {
        let fits = matches!(text.len(), 40 | 64) && text.bytes().all(|digit| digit.is_ascii_hexdigit());
        require(fits, text.to_ascii_lowercase(), "is not a full commit id: give all that `git rev-parse` prints")
    }
);

validated_string!(PackageName, |text| {
    let name = text.trim().to_ascii_lowercase();
    loongsmith_toolchain::check_package_name(&name).map(|()| name)
});

validated_string!(
    /// The name of an environment variable.
    Variable,
    |text| {
        let fits = text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        require(fits, text, "is not a variable's name")
    }
);

/// A pattern of paths. It also matches all that is below a directory that it matches.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "RelativePath")]
pub struct Pattern {
    text: RelativePath,
    matcher: loongsmith_base::glob::Glob,
}

impl TryFrom<RelativePath> for Pattern {
    type Error = String;

    fn try_from(text: RelativePath) -> Result<Self, String> {
        Ok(Self { matcher: loongsmith_base::glob::Glob::new(&text)?, text })
    }
}

impl Pattern {
    pub fn matches(&self, path: impl AsRef<Path>) -> bool {
        self.matcher.matches(path)
    }

    pub fn text(&self) -> &RelativePath {
        &self.text
    }
}

impl Serialize for Pattern {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.text.serialize(serializer)
    }
}

validated_string!(
    /// A pattern of any text, in which `*` also matches `/`.
    TextGlob,
    |text| {
        globset::Glob::new(&text).map_err(|error| error.to_string())?;
        NonEmpty::try_from(text).map(|text| text.0)
    }
);

impl TextGlob {
    pub fn matches(&self, text: &str) -> bool {
        globset::Glob::new(self).is_ok_and(|glob| glob.compile_matcher().is_match(text))
    }
}

/// An option's value. People write `4` and `true` without quotes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Scalar(pub String);

impl TryFrom<toml::Value> for Scalar {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match value {
            toml::Value::String(text) => Ok(Self(text)),
            toml::Value::Integer(_) | toml::Value::Boolean(_) => Ok(Self(value.to_string())),
            other => Err(format!("expected text in quotes, found a value of type {}", other.type_str())),
        }
    }
}

/// One value, or a list of them.
#[derive(Debug, Clone, Serialize)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let values = match toml::Value::deserialize(deserializer)? {
            toml::Value::Array(values) => values,
            one => vec![one],
        };
        let read =
            |value| T::deserialize(value).map_err(|error: toml::de::Error| D::Error::custom(error.message()));
        values.into_iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}

/// The values that a `when` can test. A list option has several.
#[derive(Debug, Clone, Default)]
pub struct Conditions(pub(crate) BTreeMap<String, Vec<String>>);

impl Conditions {
    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.0.insert(key.to_owned(), vec![value.to_owned()]);
        self
    }
}

/// The conditions under which an entry counts.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct When(pub BTreeMap<Spanned<String>, OneOrMany<Scalar>>);

impl When {
    pub fn holds_on_some_machine(&self, conditions: &Conditions) -> bool {
        let others = self.0.iter().filter(|(key, _)| key.get_ref() != "machine");
        Self(others.map(|(key, values)| (key.clone(), values.clone())).collect()).holds(conditions)
    }

    pub fn holds(&self, conditions: &Conditions) -> bool {
        let allows = |values: &OneOrMany<Scalar>, actual: &[String]| {
            values.0.iter().any(|value| actual.iter().any(|actual| value.0.eq_ignore_ascii_case(actual)))
        };
        self.0
            .iter()
            .all(|(key, values)| conditions.0.get(key.get_ref()).is_some_and(|actual| allows(values, actual)))
    }
}

/// A name in a list: `"zlib"`, or `{ name = "zlib", when = { system = "musl" } }`.
#[derive(Debug, Clone)]
pub struct Conditional<T> {
    pub name: T,
    pub when: When,
}

impl<T> Conditional<T> {
    /// The names whose conditions hold.
    pub fn active<'a>(list: &'a [Self], conditions: &Conditions) -> Vec<&'a T> {
        list.iter().filter(|entry| entry.when.holds(conditions)).map(|entry| &entry.name).collect()
    }
}

// An untagged enum would lose the line and the wording of an error.
impl<'de, T: Deserialize<'de>> Deserialize<'de> for Conditional<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Table<T> {
            name: T,
            #[serde(default)]
            when: When,
        }
        struct NameOrTable<T>(std::marker::PhantomData<T>);
        impl<'de, T: Deserialize<'de>> de::Visitor<'de> for NameOrTable<T> {
            type Value = Conditional<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a name in quotes, or a table with `name` and `when`")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
                Ok(Conditional {
                    name: T::deserialize(de::value::StrDeserializer::new(text))?,
                    when: When::default(),
                })
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                let Table { name, when } = Table::deserialize(de::value::MapAccessDeserializer::new(map))?;
                Ok(Conditional { name, when })
            }
        }
        deserializer.deserialize_any(NameOrTable(std::marker::PhantomData))
    }
}

/// Reads an enum's name in any letter case.
pub fn any_case<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::deserialize(serde::de::value::StringDeserializer::new(
        String::deserialize(deserializer)?.to_lowercase(),
    ))
}
