//! Bounds the bytes that are being examined at once.

use std::sync::{Condvar, Mutex, PoisonError};

/// A file that is larger than this is examined alone.
const CAPACITY: u64 = 256 << 20;
/// The least that a job counts for, which also bounds the number of mapped files.
const MIN_JOB: u64 = 1 << 20;

#[derive(Default)]
pub struct Budget {
    held: Mutex<u64>,
    freed: Condvar,
}

/// A share of the budget, returned when dropped.
pub struct Permit<'a> {
    budget: &'a Budget,
    bytes: u64,
}

impl Budget {
    /// Waits until `bytes` are free. The caller must hold no other permit, and must not be one of the pool's threads.
    pub fn reserve(&self, bytes: u64) -> Permit<'_> {
        let bytes = bytes.clamp(MIN_JOB, CAPACITY);
        let held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.freed.wait_while(held, |held| *held + bytes > CAPACITY);
        *waited.unwrap_or_else(PoisonError::into_inner) += bytes;
        Permit { budget: self, bytes }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        *self.budget.held.lock().unwrap_or_else(PoisonError::into_inner) -= self.bytes;
        self.budget.freed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::{sync::mpsc, thread, time::Duration};

    use super::*;

    #[test]
    fn a_huge_file_waits_for_the_rest_and_then_goes_alone() {
        let budget = Budget::default();
        let small = budget.reserve(1);
        let (sender, granted) = mpsc::channel();
        thread::scope(|threads| {
            threads.spawn(|| sender.send(budget.reserve(u64::MAX).bytes));
            assert!(granted.recv_timeout(Duration::from_millis(50)).is_err());
            drop(small);
            assert_eq!(granted.recv(), Ok(CAPACITY));
        });
    }
}
