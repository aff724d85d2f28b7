//! The cases, by group. They call only the public API.

pub mod core;
pub mod extra;
mod harness;
pub mod order;
pub mod scan;

pub use harness::Bench;

pub const BIG: usize = 1 << 28;
pub const SMALL: usize = 1 << 20;
/// The lengths at which Thrust's cost per call shows.
pub const LATENCY_LENGTHS: [usize; 3] = [1000, 1 << 16, SMALL];
