//! Shell text in which any bytes stay as they are.

use std::ffi::OsStr;

#[derive(Default)]
pub(crate) struct Script(pub(crate) Vec<u8>);

impl Script {
    /// Adds text for the shell to read.
    pub(crate) fn code(&mut self, code: &str) -> &mut Self {
        self.0.extend(code.bytes());
        self
    }

    /// Adds one quoted word for each item.
    pub(crate) fn words(&mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        for word in words {
            let parts: Vec<_> = word.as_ref().as_encoded_bytes().split(|&byte| byte == b'\'').collect();
            self.code(" '").0.extend(parts.join(&br"'\''"[..]));
            self.code("'");
        }
        self
    }

    /// Adds a `NAME=VALUE` word for each variable.
    pub(crate) fn variables(
        &mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> &mut Self {
        self.words(
            variables.into_iter().map(|(name, value)| [name.as_ref(), value.as_ref()].join("=".as_ref())),
        )
    }
}
