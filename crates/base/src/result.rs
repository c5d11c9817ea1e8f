//! The result of all that can stop a command.

pub type Result<T> = std::result::Result<T, loongsmith_report::Problem>;
