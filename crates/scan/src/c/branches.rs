//! Macros that a chain defines whichever branch is taken, even where it is not known which that is.

use crate::{c::outline::ItemKind, flow::Control, truth::Truth};

#[derive(Default)]
pub struct Branches<'a> {
    open: Vec<Chain<'a>>,
}

struct Chain<'a> {
    /// What all earlier branches that can be taken define.
    shared: Option<Vec<&'a str>>,
    /// What the present branch defines, if it can be taken.
    present: Option<Vec<&'a str>>,
    /// What is defined if no branch is taken: the name of an `#ifndef`. Nothing once there is an `#else`.
    otherwise: Option<Vec<&'a str>>,
}

impl<'a> Chain<'a> {
    fn share(&mut self, names: Option<Vec<&'a str>>) {
        match (&mut self.shared, names) {
            (Some(shared), Some(mut names)) => {
                names.sort_unstable();
                shared.retain(|name| names.binary_search(name).is_ok());
            }
            (shared @ None, names) => *shared = names,
            (Some(_), None) => {}
        }
    }
}

impl<'a> Branches<'a> {
    /// `reach` is that of the line after the step. At an `#endif`, it returns those macros.
    pub fn step(&mut self, item_kind: &'a ItemKind, reach: Truth) -> Vec<&'a str> {
        let fresh = (reach > Truth::No).then(Vec::new);
        match item_kind {
            ItemKind::Define { name, body: Some(_), .. } => self.define(&[name]),
            ItemKind::Control(Control::If(test)) => {
                let negated =
                    test.strip_prefix('!').and_then(|rest| rest.trim_start().strip_prefix("defined"));
                let name = negated.map(|name| name.trim_matches([' ', '(', ')']));
                self.open.push(Chain { shared: None, present: fresh, otherwise: Some(Vec::from_iter(name)) });
            }
            ItemKind::Control(control @ (Control::ElseIf(_) | Control::Else)) => {
                if let Some(chain) = self.open.last_mut() {
                    let done = std::mem::replace(&mut chain.present, fresh);
                    chain.share(done);
                    chain.otherwise.take_if(|_| matches!(control, Control::Else));
                }
            }
            ItemKind::Control(Control::End) => {
                if let Some(mut chain) = self.open.pop() {
                    for names in [chain.present.take(), chain.otherwise.take()] {
                        chain.share(names);
                    }
                    let shared = chain.shared.unwrap_or_default();
                    self.define(&shared);
                    return shared;
                }
            }
            _ => {}
        }
        Vec::new()
    }

    fn define(&mut self, names: &[&'a str]) {
        if let Some(Chain { present: Some(present), .. }) = self.open.last_mut() {
            present.extend(names);
        }
    }
}
