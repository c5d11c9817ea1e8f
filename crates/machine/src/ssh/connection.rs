//! One connection to a board: files there, a job, and files back. `board.sh` is the other end.

use std::{
    io::{self, Seek, Write},
    path::{Path, PathBuf},
    process::{ChildStdin, Command, Stdio},
    time::{Duration, Instant},
};

use loongsmith_base::{Result, process};
use loongsmith_report::Problem;

use super::transfer::Transfer;
use crate::{
    helper::Helper,
    job::{Job, Outcome, Task},
    program,
    script::Script,
    settings,
    streams::{self, BROKEN_PIPE, Event, Output, Stream, Streams, Tail},
};

pub(super) const COMMAND_VARIABLE: &str = "LOONGSMITH_SSH";

pub(super) struct Connection<'a> {
    host: &'a str,
    job: &'a Job,
    patience: u64,
    streams: Streams,
    /// What ssh and the board said outside the job.
    messages: Tail,
    /// Whether the board has answered at all.
    reached: bool,
    _ssh: Helper,
}

impl<'a> Connection<'a> {
    /// Runs the job. `pack` gets the directory that the board has made for it.
    pub(super) fn run(
        host: &'a str,
        job: &'a Job,
        pack: impl FnOnce(&Path) -> Result<Transfer>,
    ) -> Result<Outcome> {
        let (mut connection, mut input) = Self::open(host, job)?;
        let job_dir = PathBuf::from(connection.wait_for("dir ")?);
        connection.reached = true;
        let transfer = pack(&job_dir)?;
        let mut archive = transfer.archive()?;
        let size = archive.metadata()?.len();
        // The upload has its own thread, so that a connection that dies under it is still noticed.
        let upload = std::thread::spawn(move || {
            archive.rewind()?;
            writeln!(input, "{size}")?;
            io::copy(&mut archive, &mut input).map(|_| input)
        });
        connection.follow(&transfer, || upload.join().ok()?.ok())
    }

    fn open(host: &'a str, job: &'a Job) -> Result<(Self, ChildStdin)> {
        let patience = settings::patience()?;
        let streams = Streams::new(patience);
        let seconds = job.timeout.map(|limit| format!("{}", limit.as_secs_f64().ceil().clamp(1.0, 1e9)));
        let mut script = Script::default();
        script
            .code("set --")
            .args([&streams.token])
            .args([std::env::var_os("LOONGSMITH_SSH_DIR").unwrap_or_default()]);
        script.args([seconds.unwrap_or_default()]).code("\ntoken=$1 parent=$2 seconds=$3\n");
        script.code(include_str!("board.sh"));

        let own = std::env::var(COMMAND_VARIABLE).ok().filter(|text| !text.trim().is_empty());
        let mut command = Command::new("sh");
        command.arg("-c").arg(format!(r#"exec {} "$@""#, own.as_deref().map_or("ssh", str::trim)));
        // The user's login shell reads this line, and it may be fish or csh.
        command
            .args(["ssh", "-T", "--", host])
            .arg(format!(r#"sh -c 'eval "$(head -c {})"'"#, script.0.len()));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut ssh = Helper::spawn(command, Vec::new())?;
        let (Some(mut input), Some(out), Some(err)) =
            (ssh.0.stdin.take(), ssh.0.stdout.take(), ssh.0.stderr.take())
        else {
            return Err(Problem::new("ssh has no pipes"));
        };
        streams.watch(Stream::Out, out);
        streams.watch(Stream::Err, err);
        // If ssh has ended already, its messages will say why.
        let _ = input.write_all(&script.0);
        Ok((
            Self { host, job, patience, streams, messages: Tail::default(), reached: false, _ssh: ssh },
            input,
        ))
    }

    /// The rest of the first mark that begins with `start`. What a login script prints before it is not the job's.
    fn wait_for(&mut self, start: &str) -> Result<String> {
        loop {
            match self.next(None)? {
                Event::Mark(_, text) if text.starts_with(start) => return Ok(text[start.len()..].to_owned()),
                Event::Data(_, bytes) => self.messages.add(&bytes),
                _ => {}
            }
        }
    }

    fn follow(
        &mut self,
        transfer: &Transfer,
        uploaded: impl FnOnce() -> Option<ChildStdin>,
    ) -> Result<Outcome> {
        #[derive(Clone, Copy, PartialEq)]
        enum Phase {
            Before,
            Job,
            After,
        }
        let (mut output, mut returned) = (Output::of(&self.job.task)?, transfer.empty_file()?);
        let (mut phases, mut uploaded) = ([Phase::Before; 2], Some(uploaded));
        let (mut deadline, mut status, mut finished) = (None, String::new(), false);
        while !(finished && phases == [Phase::After; 2]) {
            match self.next(deadline)? {
                Event::Mark(stream, text) if text == "start" => {
                    phases[stream as usize] = Phase::Job;
                    if let Some(input) = uploaded.take().and_then(|uploaded| uploaded()) {
                        streams::feed(&self.job.task, input, drop);
                        // The board keeps the limit itself. This is for a job that it cannot kill.
                        let grace = Duration::from_secs(self.patience);
                        deadline = self
                            .job
                            .timeout
                            .and_then(|limit| Instant::now().checked_add(limit.saturating_add(grace)));
                    }
                }
                Event::Mark(stream, text) => {
                    finished |= text == "finished";
                    if let Some(reported) = text.strip_prefix("status ") {
                        (phases[stream as usize], status, deadline) =
                            (Phase::After, reported.to_owned(), None);
                    }
                }
                Event::Data(stream, bytes) => match (phases[stream as usize], stream) {
                    (Phase::Job, _) if !output.write(stream, &bytes)? => return Ok(BROKEN_PIPE),
                    (Phase::Job, _) => {}
                    (Phase::After, Stream::Out) => returned.write_all(&bytes)?,
                    _ => self.messages.add(&bytes),
                },
                _ => return Ok(Outcome::TimedOut),
            }
        }
        transfer
            .copy_back(returned)
            .map_err(|problem| problem.during(format!("cannot copy files back from `{}`", self.host)))?;
        match (&*status, &self.job.task) {
            ("late", _) => Ok(Outcome::TimedOut),
            ("missing", Task::Program { program, .. }) => Err(program::not_found(program)),
            _ => status.parse().map(Outcome::Exited).map_err(|_| self.failure("gave no exit status")),
        }
    }

    /// Data, a mark, or the deadline.
    fn next(&mut self, deadline: Option<Instant>) -> Result<Event> {
        loop {
            match self.streams.next(deadline) {
                Event::Closed(_) if self.streams.all_closed() => {
                    return Err(match self.reached {
                        true => self.failure("was lost before the job had ended").help("check the network, and the board's free space"),
                        false => self.failure("cannot be used").help(format!(
                            "check that `ssh {}` works; `{COMMAND_VARIABLE}` can name the ssh command and its options",
                            self.host
                        )),
                    });
                }
                Event::Closed(_) => {}
                Event::Silent => {
                    let failure = self.failure(&format!("has not answered for {} s", self.patience));
                    return Err(failure.help("if it is only slow, set `LOONGSMITH_PATIENCE` to more seconds"));
                }
                event => return Ok(event),
            }
        }
    }

    fn failure(&self, what: &str) -> Problem {
        Problem::new(format!("the board `{}` {what}", self.host))
            .note(process::last_lines(&self.messages.text(), 8))
    }
}
