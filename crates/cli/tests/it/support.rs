//! Running the binary and judging what it did.

use std::{ffi::OsStr, process::Command};

pub const BINARY: &str = env!("CARGO_BIN_EXE_loongsmith");

/// A program that may start the binary. Tests never talk to Debian's snapshot archive.
pub fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    command.env(loongsmith_base::Mirrors::SNAPSHOT_VARIABLE, "off");
    command
}

pub fn loongsmith(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = command(BINARY);
    command.args(arguments);
    command
}

/// The commands that a binary's `--help` lists.
pub fn subcommands(binary: &mut Command) -> Vec<String> {
    let help = run(binary.arg("--help")).exits(0).stdout;
    let lines = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = lines.map_while(|line| line.split_whitespace().next());
    let names: Vec<_> = names.filter(|name| *name != "help").map(str::to_owned).collect();
    assert!(names.iter().any(|name| name == "build"), "{help}");
    names
}

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

impl From<std::process::Output> for Ran {
    fn from(output: std::process::Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self { status: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// The text is data: it is on stdout.
    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "no `{text}` on stdout: {self:#?}");
        self
    }

    /// The text is a message: it is on stderr, and not among the data.
    #[track_caller]
    pub fn reports(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text) && !self.stdout.contains(text),
            "`{text}` is not on stderr alone: {self:#?}"
        );
        self
    }

    /// The text is on stdout or stderr. Prefer `prints` and `reports`, which say which.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        let document: serde_json::Value = serde_json::from_str(&self.stdout).unwrap();
        assert_eq!(document["schema"], 1);
        document
    }
}
