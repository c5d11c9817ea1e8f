//! Look-ups in lists of address ranges.

use std::ops::Range;

/// The item whose range holds `address`. The items are sorted by where they start.
#[inline]
pub fn containing<T>(items: &[T], address: u64, range: impl Fn(&T) -> Range<u64>) -> Option<&T> {
    let after = items.partition_point(|item| range(item).start <= address);
    items[..after].last().filter(|item| address < range(item).end)
}
