//! The card's counter. It follows the host's clock, and says nothing of how long a card would take.

use super::system;

pub const KILOHERTZ: u32 = 25_000;

pub fn ticks() -> u64 {
    system::nanoseconds() / u64::from(1_000_000 / KILOHERTZ)
}
