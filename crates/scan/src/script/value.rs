//! The value of a build file's variable.

use crate::{limit::Limit, truth::Truth};

#[derive(Clone)]
pub struct Text {
    pub text: String,
    /// From `Maybe`, when the text means nothing, to `Yes`.
    pub sure: Truth,
    /// The limit that has made it inexact. That matters only if it is tested.
    pub cut: Option<Limit>,
}

impl Text {
    pub fn new(text: &str, sure: Truth) -> Self {
        Self { text: text.to_owned(), sure, cut: None }
    }

    pub fn unknown() -> Self {
        Self::new("", Truth::Maybe)
    }

    pub fn truth(&self) -> Truth {
        let lower = self.text.trim().to_ascii_lowercase();
        let is_false = lower.is_empty()
            || ["0", "no", "n", "off", "false", "none", "disabled"].contains(&lower.as_str())
            || lower.ends_with("-notfound");
        if is_false { !self.sure } else { self.sure }
    }

    /// The likeliest of several.
    pub fn likeliest(cases: &[(Truth, Self)]) -> Self {
        let Some((_, best)) = cases.iter().max_by_key(|(truth, _)| *truth) else { return Self::unknown() };
        let same = |case: &Self| if case.text == best.text { case.sure } else { !case.sure };
        let sure = Truth::over(cases.iter().map(|(truth, case)| (*truth, same(case)))).max(Truth::Maybe);
        Self { sure, ..best.clone() }
    }
}

impl From<Truth> for Text {
    fn from(truth: Truth) -> Self {
        Self::new(if truth.possible() { "1" } else { "" }, truth.max(!truth))
    }
}
