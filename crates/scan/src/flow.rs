//! Chains of `if`, `else if` and `else`, which the preprocessor and the build languages share.

use std::ops::Range;

use crate::{limit::Limit, truth::Truth};

const NESTING: Limit = Limit::new(64, "lists of CPUs in conditions that are nested more than {} deep");

#[derive(Debug, Clone)]
pub enum Control<C> {
    If(C),
    ElseIf(C),
    Else,
    End,
}

impl<C> Control<C> {
    pub fn condition(&self) -> Option<&C> {
        match self {
            Self::If(condition) | Self::ElseIf(condition) => Some(condition),
            Self::Else | Self::End => None,
        }
    }
}

/// Follows a file from top to bottom. What is left open or closed twice does no harm.
#[derive(Default)]
pub struct Flow {
    open: Vec<Frame>,
}

struct Frame {
    outside: Truth,
    taken: Truth,
    inside: Truth,
}

impl Flow {
    /// Whether the present line is reached, once the file is.
    pub fn reach(&self) -> Truth {
        self.open.last().map_or(Truth::Yes, |frame| frame.inside)
    }

    pub fn step<C>(&mut self, control: &Control<C>, judge: impl FnOnce(&C) -> Truth) {
        match control {
            Control::If(_) => {
                self.open.push(Frame { outside: self.reach(), taken: Truth::No, inside: Truth::No })
            }
            Control::End => return self.open.truncate(self.open.len().saturating_sub(1)),
            Control::ElseIf(_) | Control::Else => {}
        }
        let Some(frame) = self.open.last_mut() else { return };
        let open = frame.outside.min(!frame.taken);
        let holds = if open == Truth::No { Truth::No } else { control.condition().map_or(Truth::Yes, judge) };
        frame.inside = open.min(holds);
        frame.taken = frame.taken.max(holds);
    }
}

/// One chain, by the indices of its steps.
pub struct Chain {
    /// Each begins with its `if`, `else if` or `else`.
    pub branches: Vec<Range<usize>>,
    /// The step that closes it, which is reached whenever the chain is.
    pub end: usize,
}

/// The closed chains, inner ones first.
pub fn chains<'a, C: 'a>(steps: impl Iterator<Item = Option<&'a Control<C>>>) -> Vec<Chain> {
    let (mut open, mut closed) = (Vec::<Vec<usize>>::new(), Vec::new());
    for (index, step) in steps.enumerate() {
        match step {
            Some(Control::If(_)) => open.push(vec![index]),
            Some(Control::ElseIf(_) | Control::Else) => {
                if let Some(starts) = open.last_mut() {
                    starts.push(index);
                }
            }
            Some(Control::End) => {
                closed.extend(open.pop().filter(|_| !NESTING.stops(open.len())).map(|mut starts| {
                    starts.push(index);
                    Chain { branches: starts.windows(2).map(|pair| pair[0]..pair[1]).collect(), end: index }
                }))
            }
            None => {}
        }
    }
    closed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_is_reached_as_far_as_no_earlier_one_is_taken() {
        use {Control::*, Truth::*};
        let mut flow = Flow::default();
        let reach = [If(No), ElseIf(Likely), Else, End, End].map(|control| {
            flow.step(&control, |truth| *truth);
            flow.reach()
        });
        assert_eq!(reach, [No, Likely, Unlikely, Yes, Yes]);
    }
}
