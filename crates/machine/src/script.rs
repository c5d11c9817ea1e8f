//! Building a script for `sh` from arguments that need not be UTF-8.

use std::ffi::OsStr;

use loongsmith_base::shell;

#[derive(Default)]
pub(crate) struct Script(pub(crate) Vec<u8>);

impl Script {
    /// Adds text for the shell to read.
    pub(crate) fn code(&mut self, code: &str) -> &mut Self {
        self.0.extend(code.bytes());
        self
    }

    /// Adds each argument, quoted.
    pub(crate) fn args(&mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        for argument in args {
            self.code(" ").0.extend(shell::quote_bytes(argument.as_ref().as_encoded_bytes()));
        }
        self
    }

    /// Adds a `NAME=VALUE` argument for each variable.
    pub(crate) fn variables(
        &mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> &mut Self {
        self.args(
            variables.into_iter().map(|(name, value)| [name.as_ref(), value.as_ref()].join("=".as_ref())),
        )
    }
}
