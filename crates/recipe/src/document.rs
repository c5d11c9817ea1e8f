//! The text of a `port.toml`, and errors that show their line in it.

use std::ops::Range;

use loongsmith_report::{Problem, UnknownName, closest};
use serde::de::DeserializeOwned;
use toml::{
    Spanned,
    de::{DeTable, DeValue, ValueDeserializer},
};

const REFERENCE: &str = "the keys are described in docs/port-format.md";

/// What is wrong in a recipe, where, and how to fix it.
#[derive(Debug)]
pub struct Invalid {
    span: Option<Range<usize>>,
    message: String,
    help: String,
}

pub fn invalid<T>(message: impl Into<String>, help: impl Into<String>) -> Result<T, Invalid> {
    Err(Invalid { span: None, message: message.into(), help: help.into() })
}

/// Places an error that has no place yet.
pub fn at<T>(span: Range<usize>, result: Result<T, Invalid>) -> Result<T, Invalid> {
    result.map_err(|error| Invalid { span: error.span.or(Some(span)), ..error })
}

/// Fails on the first of these keys that is marked as misplaced. `owner` is what it does not belong to.
pub fn reject_keys(keys: &[(&str, bool)], owner: &str) -> Result<(), Invalid> {
    match keys.iter().find(|(_, is_misplaced)| *is_misplaced) {
        Some((key, _)) => invalid(format!("`{key}` has no meaning for {owner}"), "remove it"),
        None => Ok(()),
    }
}

impl From<UnknownName> for Invalid {
    fn from(error: UnknownName) -> Self {
        Self { span: None, message: error.to_string(), help: error.help() }
    }
}

impl Invalid {
    /// serde gives an unknown key and the known ones only as text. `more_keys` were also allowed there.
    fn from_toml(error: &toml::de::Error, more_keys: &[&str]) -> Self {
        let (span, message) = (error.span(), error.message().trim());
        let quoted: Vec<_> = message.split('`').skip(1).step_by(2).collect();
        for (start, what, more) in [("unknown field", "key", more_keys), ("unknown variant", "value", &[])] {
            if let [given, known @ ..] = &quoted[..]
                && message.starts_with(start)
            {
                let known = [known, more].concat();
                let help = match closest(given, known.iter().copied()) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => format!("the choices here are: {}", known.join(", ")),
                };
                return Self { span, message: format!("unknown {what} `{given}`"), help };
            }
        }
        let help = if message.contains("escape") {
            "write paths with `/`, or put the text in single quotes"
        } else {
            REFERENCE
        };
        Self { span, message: message.replace("missing field", "missing key"), help: help.to_owned() }
    }
}

#[derive(Debug, Clone)]
pub struct Document {
    /// How errors name it.
    file: String,
    pub text: String,
}

impl Document {
    pub fn new(text: &str, file: &str) -> Self {
        // Scripts inside must reach the shell without carriage returns.
        Self { file: file.to_owned(), text: text.replace("\r\n", "\n") }
    }

    pub(crate) fn read<T: DeserializeOwned>(&self) -> Result<T, Invalid> {
        toml::from_str(&self.text).map_err(|error| Invalid::from_toml(&error, &[]))
    }

    /// The table `[key]`, or each `[[key]]`.
    pub fn sections(&self, key: &str) -> Vec<Section<'_>> {
        let Some(value) = DeTable::parse(&self.text).ok().and_then(|top| top.into_inner().remove(key)) else {
            return Vec::new();
        };
        match value.get_ref() {
            DeValue::Array(tables) => tables.iter().cloned().map(Section).collect(),
            _ => vec![Section(value)],
        }
    }

    pub fn problem(&self, error: Invalid) -> Problem {
        let before = self.text.get(..error.span.unwrap_or_default().start).unwrap_or_default();
        let line_start = before.rfind('\n').map_or(0, |at| at + 1);
        let (number, column) = (before.matches('\n').count() + 1, before[line_start..].chars().count() + 1);
        let line: String =
            self.text[line_start..].lines().next().unwrap_or_default().chars().take(160).collect();
        // Web pages and input methods put these where TOML wants their ASCII twins.
        let help = match line.chars().find(|c| "\u{a0}\u{3000}\u{200b}“”‘’＝，［］".contains(*c))
        {
            Some(twin) if error.help == REFERENCE => {
                format!(
                    "this line has `{twin}` (U+{:04X}), which TOML takes only inside a string",
                    u32::from(twin)
                )
            }
            _ => error.help,
        };
        Problem::new(format!("{}:{number}:{column}: {}", self.file, error.message))
            .note(format!("{number} | {line}"))
            .help(help)
    }
}

/// A table whose keys another crate defines.
pub struct Section<'a>(Spanned<DeValue<'a>>);

impl Section<'_> {
    pub fn span(&self) -> Range<usize> {
        self.0.span()
    }

    /// Reads all but the `common` keys. An empty list counts as absent.
    pub fn read<T: DeserializeOwned>(&self, common: &[&str]) -> Result<T, Invalid> {
        let mut value = self.0.clone();
        if let DeValue::Table(table) = value.get_mut() {
            let entries = std::mem::take(table).into_iter().filter(|(key, value)| {
                !common.contains(&&**key.get_ref())
                    && !matches!(value.get_ref(), DeValue::Array(list) if list.is_empty())
            });
            *table = entries.collect();
        }
        at(
            self.span(),
            T::deserialize(ValueDeserializer::from(value))
                .map_err(|error| Invalid::from_toml(&error, common)),
        )
    }
}
