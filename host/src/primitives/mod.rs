//! The few operations that each back end implements. Each picks the CPU's version or plans a launch.
//!
//! All are unsafe for one reason: the job must have bound or own all memory that their sources and sinks name, and a
//! sink must have room for every item that it gets.

mod apply;
mod reduce;
pub(crate) mod tuning;

pub(crate) use apply::{apply, copy, put_one};
pub(crate) use reduce::reduce;
