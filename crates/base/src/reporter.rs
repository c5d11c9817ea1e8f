//! Progress messages and questions.

use std::time::{Duration, Instant};

/// Whoever watches the work and may be asked.
pub trait Reporter: Send + Sync {
    fn say(&self, _message: &str) {}
    fn step_began(&self, _name: &str) {}
    fn step_ended(&self, _name: &str, _took: Duration, _ending: Ending) {}
    fn agrees(&self, _question: &str) -> bool {
        false
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Finished,
    Failed,
    /// The step's result is reported in another way.
    Quiet,
}

/// Sees nothing and agrees to nothing.
pub struct Silent;

impl Reporter for Silent {}

/// A piece of work that is shown while it lasts.
pub struct Step<'a> {
    reporter: &'a dyn Reporter,
    name: String,
    began: Instant,
    ending: Ending,
}

impl<'a> Step<'a> {
    pub(crate) fn begin(reporter: &'a dyn Reporter, name: String) -> Self {
        reporter.step_began(&name);
        Self { reporter, name, began: Instant::now(), ending: Ending::Failed }
    }

    pub fn finish(mut self) {
        self.ending = Ending::Finished;
    }

    pub fn quietly(mut self) {
        self.ending = Ending::Quiet;
    }
}

impl Drop for Step<'_> {
    fn drop(&mut self) {
        self.reporter.step_ended(&self.name, self.began.elapsed(), self.ending);
    }
}
