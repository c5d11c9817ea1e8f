//! Logic for conditions that cannot all be decided without running the build.

use std::ops::Not;

use crate::limit::Limit;

pub const VALUES: Limit = Limit::new(12, "a test of a macro or variable that may have more than {} values");

/// How sure it is that something holds in a build with default settings. `and` is `min`, and `or` is `max`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Truth {
    #[default]
    No,
    /// Not unless the user asks for it.
    Unlikely,
    /// It depends on something that only the build finds out.
    Maybe,
    /// Unless the user asks otherwise.
    Likely,
    Yes,
}

impl Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Unlikely => Self::Likely,
            Self::Maybe => Self::Maybe,
            Self::Likely => Self::Unlikely,
            Self::Yes => Self::No,
        }
    }
}

impl From<bool> for Truth {
    fn from(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl Truth {
    pub fn possible(self) -> bool {
        self >= Self::Maybe
    }

    /// The same, but no surer than a default is.
    pub fn softened(self) -> Self {
        self.clamp(Self::Unlikely, Self::Likely)
    }

    /// The truth of a test on something with several possible values: how likely each is, and the test's result.
    pub fn over(cases: impl IntoIterator<Item = (Self, Self)>) -> Self {
        let (holds, fails) =
            cases.into_iter().fold((Self::No, Self::No), |(holds, fails), (case, result)| {
                (holds.max(case.min(result)), fails.max(case.min(!result)))
            });
        match (holds.possible(), fails.possible()) {
            (true, false) => !fails,
            (false, true) => holds,
            _ => Self::Maybe,
        }
    }
}

/// The values that a macro or a variable may have at one point of a file.
#[derive(Debug, Clone)]
pub struct Binding<T> {
    pub values: Vec<(Truth, T)>,
    /// Whether it is still as it was before the file.
    pub untouched: Truth,
    /// Whether a value that it may have is gone, by [`VALUES`].
    pub has_lost: bool,
}

impl<T> Default for Binding<T> {
    fn default() -> Self {
        Self { values: Vec::new(), untouched: Truth::Yes, has_lost: false }
    }
}

impl<T> Binding<T> {
    pub fn assign(&mut self, reached: Truth, value: T) {
        self.untouched = self.untouched.min(!reached);
        self.values.iter_mut().for_each(|(truth, _)| *truth = (!reached).min(*truth));
        self.values.push((reached, value));
        self.values.retain(|(truth, _)| *truth > Truth::No);
        self.has_lost &= reached != Truth::Yes;
        if self.values.len() > VALUES.most {
            let least = self.values.iter().enumerate().min_by_key(|(_, (truth, _))| *truth);
            self.has_lost |= self.values.remove(least.map_or(0, |(index, _)| index)).0.possible();
        }
    }
}
