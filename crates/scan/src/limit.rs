//! The limits that keep the time of a scan in proportion to its input. Each one that is reached is reported as not checked.
//!
//! They lie deep in parsers and evaluators that know no file. So a limit is noted for the thread, and whoever works on a file
//! [collects](collect) what was noted meanwhile.

use std::cell::RefCell;

use loongsmith_report::{Rule, Severity};

use crate::{
    hit::{FaultKind, Hit},
    tree::FileId,
    truth::Truth,
};

/// A hit of this kind is no finding. Its subject says what was left.
pub static REACHED: FaultKind = FaultKind {
    rule: &Rule { id: "limit", summary: "", docs: "" },
    severity: Severity::Note,
    message: "",
    consequence: "",
    help: "",
};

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

/// What this thread has noted since it last asked.
pub fn collect(file: FileId) -> impl Iterator<Item = Hit> {
    let hit = move |limit: Limit| {
        REACHED.at(file, 0, limit.beyond.replace("{}", &limit.most.to_string()), Truth::Yes)
    };
    NOTED.take().into_iter().map(hit)
}
