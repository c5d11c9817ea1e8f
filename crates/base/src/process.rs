//! Running other programs.

use std::{
    io,
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{Child, Command, ExitStatus, Output, Stdio},
    time::{Duration, Instant},
};

use loongsmith_report::Problem;

use crate::Result;

fn not_started(command: &Command, error: &io::Error) -> Problem {
    Problem::new(format!("cannot start `{}`: {error}", command.get_program().display()))
}

/// Runs to the end, whatever the status.
pub fn output(command: &mut Command) -> Result<Output> {
    command.stdin(Stdio::null()).output().map_err(|error| not_started(command, &error))
}

/// What the command prints. If it fails, the error is `failure` with the end of its messages.
pub fn capture(command: &mut Command, failure: &str) -> Result<String> {
    let output = output(command)?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let messages = if output.stderr.is_empty() { &output.stdout } else { &output.stderr };
    let messages = last_lines(&String::from_utf8_lossy(messages), 12);
    let mut problem = Problem::new(failure);
    if messages.contains("No space left") {
        problem.help = Problem::from(io::Error::from(io::ErrorKind::StorageFull)).help;
    }
    Err(problem.note(messages))
}

pub fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

/// Appends all that the command will print to `log`, and gives it no input.
pub fn log_to<'a>(command: &'a mut Command, log: &Path) -> io::Result<&'a mut Command> {
    let file = fs_err::OpenOptions::new().create(true).append(true).open(log)?.into_parts().0;
    Ok(command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file))
}

pub fn spawn(command: &mut Command) -> Result<Child> {
    command.spawn().map_err(|error| not_started(command, &error))
}

/// Waits for the child. Past the limit it is killed, and the result is `None`.
pub fn wait(child: &mut Child, limit: Option<Duration>) -> io::Result<Option<ExitStatus>> {
    let Some(limit) = limit else { return child.wait().map(Some) };
    let began = Instant::now();
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(Some(status));
        }
        if began.elapsed() >= limit {
            child.kill()?;
            return child.wait().map(|_| None);
        }
        std::thread::sleep((began.elapsed() / 8).clamp(Duration::from_millis(1), Duration::from_millis(100)));
    }
}

/// The status as a shell shows it: 128 and the signal's number for a program that was killed.
pub fn shell_status(status: ExitStatus) -> u8 {
    let number = status.code().or(status.signal().map(|signal| 128 + signal));
    number.and_then(|number| u8::try_from(number).ok()).unwrap_or(u8::MAX)
}
