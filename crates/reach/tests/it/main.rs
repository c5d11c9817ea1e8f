#![allow(clippy::unwrap_used, clippy::print_stdout)]

mod decoder;
mod evidence;
mod labelled;
mod real;
