//! Snapshots of commands: the status, stdout and stderr of each.
//!
//! After a change of output, run the tests with `INSTA_UPDATE=always`, and read the diff of `tests/snapshots`.

use std::process::Command;

use regex::Regex;

use crate::{project::Project, support::run};

/// What differs between runs, machines, and releases of Debian.
const FILTERS: &[(&str, &str)] = &[
    // Only a slow step is announced.
    (r"(?m)^.* \.\.\. (\d+ min )?[\d.]+ s\n", ""),
    (r"(?m)^waiting for .*\n", ""),
    (r"\b(\d+ min \d+|\d+\.\d+) s\b", "[TIME]"),
    (r#""seconds": [\d.e-]+"#, r#""seconds": [TIME]"#),
    (r"\b([0-9a-f]{64}|[0-9a-f]{12})\b", "[HASH]"),
];

pub struct Transcript<'a> {
    project: &'a Project,
    filters: Vec<(Regex, &'static str)>,
    text: String,
}

impl<'a> Transcript<'a> {
    pub fn new(project: &'a Project) -> Self {
        let dir = regex::escape(project.dir.to_str().unwrap());
        let quoted = regex::escape(&project.dir.to_str().unwrap().replace('\'', r"'\''"));
        let transcript = Self { project, filters: Vec::new(), text: String::new() };
        let transcript = transcript.filter(&format!("{dir}|{quoted}"), "[DIR]");
        FILTERS.iter().fold(transcript, |transcript, (pattern, shown)| transcript.filter(pattern, shown))
    }

    pub fn filter(mut self, pattern: &str, shown: &'static str) -> Self {
        self.filters.push((Regex::new(pattern).unwrap(), shown));
        self
    }

    pub fn record(&mut self, command: &mut Command) {
        let argv: Vec<_> = command.get_args().map(|argument| argument.to_str().unwrap()).collect();
        self.text += &format!("$ loongsmith {}\n", argv.join(" "));
        let ran = run(command.current_dir(&self.project.dir));
        self.text += &format!("status: {}\n", ran.status.unwrap());
        for (stream, mut text) in [("stdout", ran.stdout), ("stderr", ran.stderr)] {
            for (pattern, shown) in &self.filters {
                text = pattern.replace_all(&text, *shown).into_owned();
            }
            if !text.is_empty() {
                self.text += &format!("----- {stream}\n{text}");
            }
        }
        self.text.push('\n');
    }

    /// Compares it with `tests/snapshots/NAME.snap`.
    pub fn assert(self, name: &str) {
        let mut settings = insta::Settings::new();
        settings.set_snapshot_path("../snapshots");
        settings.set_prepend_module_to_snapshot(false);
        settings.set_omit_expression(true);
        settings.bind(|| insta::assert_snapshot!(name, self.text));
    }
}
