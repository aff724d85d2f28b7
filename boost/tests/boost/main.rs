//! The tests of the library, on every device, and of the program.

mod common;
mod histogram;
mod metric;
mod model;
mod objective;
#[cfg(feature = "cli")]
mod program;
mod softmax;
mod training;
mod workers;
