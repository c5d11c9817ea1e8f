//! All printing. Data goes to stdout, and messages to stderr.

use std::{
    env,
    io::{self, ErrorKind, IsTerminal, Write},
};

use loongsmith_base::redact;
use loongsmith_report::{ExitStatus, Paint, Problem, printable};
use serde::Serialize;

/// A command's exit status, or why it has none.
pub type Status = Result<ExitStatus, Problem>;

/// Writes data as it is. A closed pipe is no error: the reader has what it wanted, and the status still tells the result.
pub fn raw(data: &str) -> Result<(), Problem> {
    bytes(data.as_bytes())
}

pub fn bytes(data: &[u8]) -> Result<(), Problem> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(data).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(Problem::from(error).during("cannot write the output"))
        }
        _ => Ok(()),
    }
}

/// Writes text for people.
pub fn text(text: &str) -> Result<(), Problem> {
    raw(&printable(text))
}

pub fn json(body: &impl Serialize) -> Result<(), Problem> {
    raw(&document(body)?)
}

/// A JSON document: `"schema": 1` and the fields of `body`.
pub fn document(body: &impl Serialize) -> Result<String, Problem> {
    #[derive(Serialize)]
    struct Document<T> {
        schema: u32,
        #[serde(flatten)]
        body: T,
    }
    Ok(serde_json::to_string_pretty(&Document { schema: 1, body }).map_err(io::Error::from)? + "\n")
}

pub fn message(text: &str) {
    // There is nobody to tell if stderr is gone.
    let _ = io::stderr().write_all(format!("{}\n", printable(&redact::text(text))).as_bytes());
}

pub fn problem(problem: &Problem) {
    message(&format!("error: {problem}"));
}

pub fn paint() -> Paint {
    let refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let dumb = env::var_os("TERM").is_some_and(|terminal| terminal == "dumb");
    if io::stdout().is_terminal() && !refused && !dumb { Paint::Colour } else { Paint::Plain }
}
