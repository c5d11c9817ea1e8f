//! The limits that keep the time of a scan in proportion to its input. Each one that is reached is reported as not checked.
//!
//! They lie deep in parsers and evaluators that know no file. So a limit is noted for the thread, and whoever works on a file
//! takes what was noted meanwhile.

use std::cell::RefCell;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Limit {
    pub most: usize,
    /// What lies beyond it. `{}` stands for the number.
    pub beyond: &'static str,
}

thread_local! {
    static NOTED: RefCell<Vec<Limit>> = const { RefCell::new(Vec::new()) };
}

impl Limit {
    pub const fn new(most: usize, beyond: &'static str) -> Self {
        Self { most, beyond }
    }

    pub fn note(self) {
        NOTED.with_borrow_mut(|noted| {
            if !noted.contains(&self) {
                noted.push(self);
            }
        });
    }

    /// Whether `count` is too much. If so, that is noted.
    #[inline]
    pub fn stops(self, count: usize) -> bool {
        if count > self.most {
            self.note();
        }
        count > self.most
    }

    /// Like `take`.
    pub fn cut<T>(self, items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        items.into_iter().zip(1..).map_while(move |(item, count)| (!self.stops(count)).then_some(item))
    }
}

/// In words, what this thread has noted since it last asked.
pub fn take_noted() -> impl Iterator<Item = String> {
    NOTED.take().into_iter().map(|limit| limit.beyond.replace("{}", &limit.most.to_string()))
}
