//! `make`, with the step's `args`.

use loongsmith_base::Result;
use loongsmith_recipe::{Invalid, Step, reject_keys};
use loongsmith_toolchain::Sandbox;
use serde::Deserialize;

use crate::{
    driver::interface::{Driver, StepContext},
    paths::TOOLS,
};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Make {
    /// Whether `gcc`, `ar` and `uname` are the target's, for a Makefile that knows nothing of cross builds.
    as_native: bool,
}

impl Driver for Make {
    fn validate(&self, step: &Step) -> std::result::Result<(), Invalid> {
        reject_keys(&[("as-native", self.as_native && step.host)], "a step with `host`")
    }

    fn command(&self, step: &StepContext, sandbox: &mut Sandbox, args: Vec<String>) -> Result<Vec<String>> {
        if self.as_native {
            sandbox.prepend("PATH", format!("{TOOLS}/native"));
        }
        Ok([vec!["make".into(), format!("-j{}", step.jobs())], args].concat())
    }
}
