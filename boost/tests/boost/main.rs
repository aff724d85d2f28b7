//! The tests of the library, on every device, and of the program.

mod common;
mod config;
mod histogram;
mod learning;
mod metric;
mod model;
mod objective;
#[cfg(feature = "cli")]
mod program;
mod rows;
mod softmax;
mod training;
mod workers;
