//! The labels, and how the files with an error finding compare with them.

use std::{collections::BTreeSet, fmt};

use crate::Result;

pub struct Label<'a> {
    pub package: &'a str,
    kind: Kind,
    path: &'a str,
    words: &'a str,
}

#[derive(PartialEq)]
enum Kind {
    Fault,
    Unchecked,
    Sound,
}

impl<'a> Label<'a> {
    pub fn all(text: &'a str) -> Result<Vec<Self>> {
        let label = |line: &'a str| {
            let [package, kind, path, words] = Vec::from_iter(line.splitn(4, ' '))[..] else { return None };
            let kind = match kind {
                "fault" => Kind::Fault,
                "unchecked" => Kind::Unchecked,
                "sound" => Kind::Sound,
                _ => return None,
            };
            Some(Self { package, kind, path, words })
        };
        let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
        lines
            .map(|line| label(line).ok_or_else(|| format!("labels.txt has the line `{line}`").into()))
            .collect()
    }
}

/// Whether the logs bear out the labels of one package.
pub fn check(labels: &[&Label], cross: &str, native: &str) -> Result {
    let failed = !cross.ends_with("status 0\n") || cross.contains("does not know this CPU");
    if failed && labels.is_empty() {
        return Err("its build fails, and it has no label".into());
    }
    let mut faults = labels.iter().filter(|label| label.kind == Kind::Fault);
    match faults.find(|fault| !cross.contains(fault.words) || native.contains(fault.words)) {
        Some(fault) => Err(format!("`{}` is not in the LoongArch log alone", fault.words).into()),
        None => Ok(()),
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Outcome {
    Found,
    False,
    Missed,
    Unchecked,
}

#[derive(Default)]
pub struct Score {
    packages: usize,
    failing: usize,
    files: Vec<(Outcome, String)>,
}

impl Score {
    pub fn add(&mut self, package: &str, labels: &[&Label], errors: &BTreeSet<&str>) {
        let paths = |kind| labels.iter().filter(move |label| label.kind == kind).map(|label| label.path);
        let faults: BTreeSet<_> = paths(Kind::Fault).collect();
        self.packages += 1;
        self.failing += usize::from(!faults.is_empty());
        for path in faults.union(errors) {
            let outcome = match (faults.contains(path), errors.contains(path)) {
                (true, true) => Outcome::Found,
                (true, false) => Outcome::Missed,
                _ if paths(Kind::Unchecked).any(|start| start == "*" || path.starts_with(start)) => {
                    Outcome::Unchecked
                }
                _ => Outcome::False,
            };
            self.files.push((outcome, format!("{package}/{path}")));
        }
    }
}

impl fmt::Display for Score {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (outcome, path) in &self.files {
            writeln!(out, "{outcome:?}: {path}")?;
        }
        writeln!(out, "{} packages, of which {} fail for LoongArch alone", self.packages, self.failing)?;
        for (title, with_scripts) in [("all files", true), ("without config.guess and config.sub", false)] {
            let counts = |path: &str| {
                with_scripts || !(path.ends_with("/config.guess") || path.ends_with("/config.sub"))
            };
            let [found, wrong, missed, unchecked] =
                [Outcome::Found, Outcome::False, Outcome::Missed, Outcome::Unchecked].map(|wanted| {
                    self.files.iter().filter(|(outcome, path)| *outcome == wanted && counts(path)).count()
                });
            let share = |all: usize| match all {
                0 => "not measured".to_owned(),
                _ => format!("{found} of {all}, {:.0}%", 100.0 * found as f64 / all as f64),
            };
            writeln!(
                out,
                "{title}: precision {}; recall {}; precision if the {unchecked} unchecked are false {}",
                share(found + wrong),
                share(found + missed),
                share(found + wrong + unchecked),
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_need_the_logs_and_each_file_counts_once() {
        let labels =
            Label::all("a fault config.sub old\na fault x.c x.c:1\na unchecked more/ a gate").unwrap();
        let labels = Vec::from_iter(&labels);
        assert!(check(&labels, "old x.c:1", "").is_ok());
        assert!(check(&labels, "old x.c:1", "x.c:1").is_err() && check(&labels, "old", "").is_err());
        assert!(check(&[], "status 2\n", "").is_err() && check(&[], "status 0\n", "").is_ok());

        let mut score = Score::default();
        score.add("a", &labels, &["config.sub", "y.c", "more/z.c"].into());
        let shown = score.to_string();
        assert!(shown.contains("all files: precision 1 of 2, 50%; recall 1 of 2, 50%; precision if the 1 unchecked are false 1 of 3, 33%"));
        assert!(shown.contains("config.sub: precision 0 of 1, 0%; recall 0 of 1, 0%"));
    }
}
