//! Planning: from the ports that the user names to a graph of units. It reads files and changes none.

mod configure;
mod graph;
mod options;
mod user_inputs;

pub use configure::configure;
pub use graph::{Graph, Request, default_system, plan};
