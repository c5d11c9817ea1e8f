//! Listening to a machine that is at the other end of a byte stream: the vm, or a board.
//!
//! Its messages travel among the job's output as marks: a byte 0x1e, a token that is new for each run, and a line.
//! So a job cannot be taken for finished before all of its output has come, and its status is never the transport's.

use std::{
    cell::Cell,
    fs::File,
    hash::{BuildHasher, RandomState},
    io::{self, ErrorKind, Read, Write},
    os::fd::AsFd,
    sync::mpsc::{Receiver, SyncSender, sync_channel},
    time::{Duration, Instant},
};

use loongsmith_base::Result;
use loongsmith_report::Problem;

use crate::job::{Outcome, Task};

/// How a program ends that writes to a closed pipe.
pub(crate) const BROKEN_PIPE: Outcome = Outcome::Exited(128 + 13);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stream {
    Out,
    Err,
    Control,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Event {
    Data(Stream, Vec<u8>),
    Mark(Stream, String),
    Closed(Stream),
    /// The deadline has passed.
    Late,
    /// Nothing has come for as long as the patience lasts.
    Silent,
}

pub(crate) struct Streams {
    pub(crate) token: String,
    patience: u64,
    sender: SyncSender<Event>,
    receiver: Receiver<Event>,
    open: Cell<usize>,
}

impl Streams {
    pub(crate) fn new(patience: u64) -> Self {
        let random = || RandomState::new().hash_one(Instant::now());
        let (sender, receiver) = sync_channel(16);
        Self {
            token: format!("{:016x}{:016x}", random(), random()),
            patience,
            sender,
            receiver,
            open: Cell::new(0),
        }
    }

    pub(crate) fn watch(&self, stream: Stream, mut reader: impl Read + Send + 'static) {
        self.open.update(|open| open + 1);
        let (sender, mut splitter) = (self.sender.clone(), Splitter::new(stream, &self.token));
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Some(bytes) = read_some(&mut reader, &mut buffer) {
                splitter.feed(bytes).into_iter().try_for_each(|event| sender.send(event))?;
            }
            sender.send(Event::Data(stream, splitter.pending))?;
            sender.send(Event::Closed(stream))
        });
    }

    /// Whether [`Self::next`] has given the end of every stream.
    pub(crate) fn all_closed(&self) -> bool {
        self.open.get() == 0
    }

    pub(crate) fn next(&self, deadline: Option<Instant>) -> Event {
        const TICKS_PER_SECOND: u32 = 10;
        // Ticks are counted, not the clock, so that time spent suspended by Ctrl-Z is not taken for silence.
        for _ in 0..self.patience * u64::from(TICKS_PER_SECOND) {
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Event::Late;
            }
            if let Ok(event) = self.receiver.recv_timeout(Duration::from_secs(1) / TICKS_PER_SECOND) {
                if let Event::Closed(_) = event {
                    self.open.update(|open| open - 1);
                }
                return event;
            }
        }
        Event::Silent
    }
}

/// The next bytes, or `None` at the end or after an error.
pub(crate) fn read_some<'a>(reader: &mut impl Read, buffer: &'a mut [u8]) -> Option<&'a [u8]> {
    loop {
        match reader.read(buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return None,
            Ok(count) => return Some(&buffer[..count]),
        }
    }
}

struct Splitter {
    stream: Stream,
    opening: Vec<u8>,
    /// What may turn out to be the start of a mark.
    pending: Vec<u8>,
}

impl Splitter {
    fn new(stream: Stream, token: &str) -> Self {
        Self { stream, opening: format!("\x1e{token} ").into_bytes(), pending: Vec::new() }
    }

    fn feed(&mut self, bytes: &[u8]) -> Vec<Event> {
        self.pending.extend_from_slice(bytes);
        let mut events = Vec::new();
        loop {
            let may_open = |&at: &usize| self.pending[at..].iter().zip(&self.opening).all(|(a, b)| a == b);
            let start = memchr::memchr_iter(self.opening[0], &self.pending).find(may_open);
            let rest = self.pending.split_off(start.unwrap_or(self.pending.len()));
            let data = std::mem::replace(&mut self.pending, rest);
            if !data.is_empty() {
                events.push(Event::Data(self.stream, data));
            }
            let Some(end) = memchr::memchr(b'\n', &self.pending) else { return events };
            let text = String::from_utf8_lossy(&self.pending[self.opening.len()..end]).into_owned();
            events.push(Event::Mark(self.stream, text));
            self.pending.drain(..=end);
        }
    }
}

/// Where a task's output goes.
pub(crate) struct Output {
    out: File,
    err: File,
}

impl Output {
    pub(crate) fn of(task: &Task) -> io::Result<Self> {
        Ok(match task {
            Task::Program { .. } => Self {
                out: io::stdout().as_fd().try_clone_to_owned()?.into(),
                err: io::stderr().as_fd().try_clone_to_owned()?.into(),
            },
            Task::Script { log, .. } => {
                let log = fs_err::OpenOptions::new().create(true).append(true).open(log)?.into_parts().0;
                Self { out: log.try_clone()?, err: log }
            }
        })
    }

    /// Returns `false` if the reader has closed the pipe.
    pub(crate) fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<bool> {
        let file = if stream == Stream::Out { &mut self.out } else { &mut self.err };
        match file.write_all(bytes) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(false),
            Err(error) => Err(Problem::from(error).during("cannot write the program's output")),
        }
    }
}

/// Copies the task's input to `writer` in the background, and then hands that to `close`.
pub(crate) fn feed<W: Write + Send + 'static>(task: &Task, mut writer: W, close: fn(W)) {
    let has_input = matches!(task, Task::Program { .. });
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while has_input
            && let Some(bytes) = read_some(&mut io::stdin(), &mut buffer)
            && writer.write_all(bytes).is_ok()
        {}
        close(writer);
    });
}

/// The end of some messages, for an error's note.
#[derive(Default)]
pub(crate) struct Tail(Vec<u8>);

impl Tail {
    pub(crate) fn add(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
        self.0.drain(..self.0.len().saturating_sub(1 << 16));
    }

    pub(crate) fn text(&self) -> String {
        loongsmith_report::printable(&String::from_utf8_lossy(&self.0).replace('\r', "")).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_are_found_and_near_misses_are_kept_wherever_the_stream_is_cut() {
        let stream = b"a\x1e\x1etoken one 1\n\x1etok\n\0\xff\x1e\x1etoken two\n\x1etoken \nz";
        for size in 1..=stream.len() {
            let (mut splitter, mut seen) = (Splitter::new(Stream::Out, "token"), Vec::new());
            for event in stream.chunks(size).flat_map(|chunk| splitter.feed(chunk)) {
                match event {
                    Event::Data(_, bytes) => seen.extend(bytes),
                    Event::Mark(_, text) => seen.extend(format!("<{text}>").bytes()),
                    other => panic!("{other:?}"),
                }
            }
            assert_eq!(seen, b"a\x1e<one 1>\x1etok\n\0\xff\x1e<two><>z", "in chunks of {size}");
        }
    }
}
