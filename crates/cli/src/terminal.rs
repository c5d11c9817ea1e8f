//! Progress and questions on stderr.

use std::{
    io::{self, IsTerminal, Write},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    thread,
    time::{Duration, Instant},
};

use loongsmith_base::{Ending, Reporter};
use loongsmith_report::one_line;

use crate::output;

const TICK: Duration = Duration::from_millis(250);
/// Without a terminal, a running step is announced after this long, and then once a minute.
const FIRST_NOTICE: Duration = Duration::from_secs(2);
const MINUTE: Duration = Duration::from_secs(60);
const USUAL_COLUMNS: usize = 80;

struct Running {
    name: String,
    began: Instant,
    next_notice: Duration,
}

pub struct Terminal {
    /// The steps under way, in the order in which they began. Whoever prints holds this.
    steps: Mutex<Vec<Running>>,
    redraws: bool,
    yes: bool,
}

pub fn elapsed(time: Duration) -> String {
    match time.as_secs() {
        0..60 => format!("{:.1} s", time.as_secs_f64()),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

/// The name is cut to fit, since a line that wraps cannot be drawn over. Any character beyond ASCII may be wide.
fn progress_line(name: &str, time: Duration) -> String {
    let size = rustix::termios::tcgetwinsize(io::stderr()).ok().filter(|size| size.ws_col > 0);
    let time = elapsed(time);
    let room = size.map_or(USUAL_COLUMNS, |size| size.ws_col.into()).saturating_sub(time.len() + 2);
    let mut used = 0;
    let fits = |c: &char| {
        used += if c.is_ascii() { 1 } else { 2 };
        used <= room
    };
    format!("{} {time}", one_line(name).chars().take_while(fits).collect::<String>())
}

impl Terminal {
    /// With `yes`, every question is answered so.
    pub fn new(yes: bool) -> Arc<Self> {
        let redraws =
            io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|name| name != "dumb");
        let terminal = Arc::new(Self { steps: Mutex::default(), redraws, yes });
        let weak = Arc::downgrade(&terminal);
        thread::spawn(move || {
            while weak.upgrade().map(|terminal| terminal.tick()).is_some() {
                thread::sleep(TICK);
            }
        });
        terminal
    }

    /// Takes the screen, and wipes the line of progress off it.
    fn screen(&self) -> MutexGuard<'_, Vec<Running>> {
        let steps = self.steps.lock().unwrap_or_else(PoisonError::into_inner);
        if self.redraws && !steps.is_empty() {
            let _ = io::stderr().write_all(b"\r\x1b[K");
        }
        steps
    }

    fn tick(&self) {
        let mut steps = self.screen();
        if let Some((last, others)) = steps.split_last().filter(|_| self.redraws) {
            let more = if others.is_empty() { String::new() } else { format!("(+{}) ", others.len()) };
            let _ =
                io::stderr().write_all(progress_line(&(more + &last.name), last.began.elapsed()).as_bytes());
            return;
        }
        for step in steps.iter_mut() {
            let time = step.began.elapsed();
            if time >= step.next_notice {
                step.next_notice = MINUTE * (time.as_secs() / 60 + 1) as u32;
                output::message(&format!("{} ... {}", step.name, elapsed(time)));
            }
        }
    }
}

impl Reporter for Terminal {
    fn say(&self, message: &str) {
        let _screen = self.screen();
        output::message(message);
    }

    fn step_began(&self, name: &str) {
        self.screen().push(Running {
            name: name.to_owned(),
            began: Instant::now(),
            next_notice: FIRST_NOTICE,
        });
    }

    fn step_ended(&self, name: &str, took: Duration, ending: Ending) {
        let mut steps = self.screen();
        steps.retain(|step| step.name != name);
        match ending {
            Ending::Finished => output::message(&format!("{name}: done in {}", elapsed(took))),
            Ending::Failed => output::message(&format!("{name}: stopped after {}", elapsed(took))),
            Ending::Quiet => {}
        }
    }

    fn agrees(&self, question: &str) -> bool {
        let _screen = self.screen();
        if self.yes {
            output::message(&format!("{question} yes (`--yes`)"));
            return true;
        }
        let mut answer = String::new();
        io::stdin().is_terminal()
            && io::stderr().is_terminal()
            && write!(io::stderr(), "{question} [y/N] ").is_ok()
            && io::stdin().read_line(&mut answer).is_ok()
            && ["y", "yes"].contains(&&*answer.trim().to_lowercase())
    }
}
