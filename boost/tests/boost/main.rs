//! The tests of the library, on every device.

mod common;
mod config;
mod histogram;
mod learning;
mod metric;
mod model;
mod objective;
mod rows;
mod softmax;
mod training;
mod workers;
