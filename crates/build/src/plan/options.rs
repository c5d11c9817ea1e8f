//! The values of ports' options: from `--set`, a variable, or the default.

use std::collections::{BTreeMap, BTreeSet};

use loongsmith_base::Result;
use loongsmith_recipe::{Name, Recipe};
use loongsmith_report::{Problem, UnknownName};

/// Each `--set`, as key and value, and the options that they were offered to.
pub struct Settings<'a> {
    given: &'a [(String, String)],
    /// As `OPTION` and as `PORT.OPTION`.
    known: BTreeSet<String>,
}

fn is_same_key(a: &str, b: &str) -> bool {
    a.replace('_', "-").eq_ignore_ascii_case(&b.replace('_', "-"))
}

impl<'a> Settings<'a> {
    pub fn new(given: &'a [(String, String)]) -> Self {
        Self { given, known: BTreeSet::new() }
    }

    pub fn values_for(&mut self, recipe: &Recipe) -> Result<BTreeMap<Name, String>> {
        let mut values = BTreeMap::new();
        for (name, option) in &recipe.options {
            let option = option.get_ref();
            let from_variable = option.env.as_deref().and_then(|variable| std::env::var(variable).ok());
            let mut value = from_variable.unwrap_or_else(|| option.default.0.clone());
            // The port's own name outranks a setting for all ports.
            for key in [name.to_string(), format!("{}.{name}", recipe.name)] {
                if let Some((_, given)) = self.given.iter().rfind(|(given, _)| is_same_key(given, &key)) {
                    value.clone_from(given);
                }
                self.known.insert(key);
            }
            let choices = || option.choices.iter().map(|choice| choice.0.as_str());
            let mut members = Vec::new();
            for given in option.members(&value) {
                let member = match choices().find(|choice| choice.eq_ignore_ascii_case(given)) {
                    Some(choice) => choice,
                    None if option.choices.is_empty() => given,
                    None => {
                        let error = UnknownName::new("value", given, choices());
                        let message = format!("{error} for the option `{name}` of {}", recipe.name);
                        return Err(Problem::new(message).help(error.help()));
                    }
                };
                if !members.contains(&member) {
                    members.push(member);
                }
            }
            values.insert(name.clone(), members.join(" "));
        }
        Ok(values)
    }

    /// Fails on a `--set` that no port took.
    pub fn finish(self) -> Result<()> {
        for (key, _) in self.given {
            if !self.known.iter().any(|known| is_same_key(known, key)) {
                let alike = self.known.iter().filter(|known| known.contains('.') == key.contains('.'));
                let error = UnknownName::new("option", key, alike);
                return Err(Problem::new(format!("{error} in `--set`")).help(error.help()));
            }
        }
        Ok(())
    }
}
