//! Errors for names that people mistype.

/// A name that is not in its table.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown {kind} `{given}`")]
pub struct UnknownName {
    pub kind: &'static str,
    pub given: String,
    pub known: Vec<String>,
}

impl UnknownName {
    pub fn new<T: ToString>(kind: &'static str, given: &str, known: impl IntoIterator<Item = T>) -> Self {
        Self {
            kind,
            given: given.to_owned(),
            known: known.into_iter().map(|name| name.to_string()).collect(),
        }
    }

    /// The nearest name if one is near, and all of them.
    pub fn help(&self) -> String {
        let all = self.known.join(", ");
        match closest(&self.given, self.known.iter().map(String::as_str)) {
            Some(near) => format!("did you mean `{near}`? the choices are: {all}"),
            None if self.known.is_empty() => format!("there is no {} to choose", self.kind),
            None => format!("the choices are: {all}"),
        }
    }
}

/// The candidate that `given` is most likely a misspelling of.
pub fn closest<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    let tolerance = given.chars().count().div_ceil(3).min(4);
    candidates
        .into_iter()
        .map(|name| (strsim::damerau_levenshtein(&given, &name.to_lowercase()), name))
        .filter(|&(distance, _)| distance <= tolerance)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, name)| name)
}
