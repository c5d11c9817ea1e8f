//! A shell script in the recipe.

use loongsmith_base::Result;
use loongsmith_recipe::{Invalid, NonEmpty, Step, invalid};
use loongsmith_toolchain::Sandbox;
use serde::Deserialize;

use crate::{
    context::BuildConfig,
    driver::interface::{Driver, Outline, StepContext},
    unit::Unit,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Script {
    run: NonEmpty,
}

impl Driver for Script {
    fn validate(&self, step: &Step) -> std::result::Result<(), Invalid> {
        if step.args.is_empty() {
            Ok(())
        } else {
            invalid("a `script` step takes no `args`", "put them in `run`")
        }
    }

    fn outline(&self, _: &BuildConfig, _: &Unit, _: &Step) -> Result<Outline> {
        Ok(Outline { summary: self.run.trim().to_owned(), ..Outline::default() })
    }

    fn command(&self, _: &StepContext, _: &mut Sandbox, _: Vec<String>) -> Result<Vec<String>> {
        Ok(vec!["sh".into(), "-euc".into(), self.run.to_string()])
    }
}
