//! Results that are worked out on many threads, and then kept.

use std::sync::OnceLock;

/// Unlike `get_or_init`, this holds no lock meanwhile: a thread that waits for others takes on other work, which might ask
/// for the same result.
pub fn get_or_make<T>(cell: &OnceLock<T>, make: impl FnOnce() -> T) -> &T {
    cell.get().unwrap_or_else(|| {
        let made = make();
        cell.get_or_init(|| made)
    })
}
