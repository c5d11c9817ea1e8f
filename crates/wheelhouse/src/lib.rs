//! Wheelhouses: requirements become a lock, and the lock becomes ports, which are built, checked and released as any other.
//!
//! This crate exists for the `loongsmith` command, and its items follow that command's needs.

mod build;
mod diagnosis;
mod index;
mod lock;
mod order;
mod recipes;
mod requirements;
mod resolver;
mod sdist;
mod table;

pub use build::{Wheelhouse, build};
pub use lock::Difference;
pub use order::Order;
pub use requirements::Requirements;
pub use table::Table;
