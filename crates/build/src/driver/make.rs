//! `make`, with the step's `args`.

use loongsmith_base::Result;
use loongsmith_toolchain::Sandbox;
use serde::Deserialize;

use crate::driver::interface::{Driver, StepContext};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Make {}

impl Driver for Make {
    fn command(&self, step: &StepContext, _: &mut Sandbox, args: Vec<String>) -> Result<Vec<String>> {
        Ok([vec!["make".into(), format!("-j{}", step.jobs())], args].concat())
    }
}
